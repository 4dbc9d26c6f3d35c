#pragma once

#include <vector>

#include "engines/packet/measures/histogram.hpp"
#include "engines/packet/measures/span.hpp"
#include "net/switch/switch.hpp"
#include "transport/connection.hpp"

namespace netweave {

// Follows the depths of one switch's queues, in wire bytes. It changes no packet.
class QueueMonitor final : public SwitchProgram {
 public:
  using Depths = Histogram<5>;  // weighted by time
  static constexpr int kWholePort = -1;

  // The queue that a flow's first or last packet found at a port.
  struct Sighting {
    std::int64_t flow;
    bool is_last;
    Time time;
    LinkId link;
    Bytes queue_bytes;
  };

  // The histograms cover `span`. It keeps sightings if it is given `connections`.
  QueueMonitor(const Switch& node, MeasuredSpan span, const ConnectionTable* connections)
      : node_(node), span_(span), connections_(connections), ports_(node.ports().size()) {}

  void on_enqueue(const Visit& visit) override;
  void on_dequeue(const Visit& visit) override;
  void on_drop(const Visit& visit, DropCause cause) override;
  void on_backlog(PortId to, unsigned traffic_class, Bytes by, Time now) override {
    change(to, static_cast<int>(traffic_class), by, now);
  }

  // Must be called before the functions below.
  void finish(Time end);

  [[nodiscard]] const Switch& node() const { return node_; }
  // Of the whole port, and then of each class that has waited there, in ascending order.
  [[nodiscard]] std::vector<std::pair<int, const Depths*>> histograms(PortId port) const;
  // The integral of the port's depth over the whole run.
  [[nodiscard]] double byte_picoseconds(PortId port) const {
    return static_cast<double>(ports_[port].area);
  }
  [[nodiscard]] std::span<const Sighting> sightings() const { return sightings_; }

 private:
  struct Queue {
    int traffic_class = kWholePort;
    Bytes bytes = 0;
    Time since = 0;
    Depths depths = {};
  };
  // Most ports only ever queue one class, whose histogram is then that of the whole port.
  struct PortQueues {
    Wide area = 0;
    Queue whole;
    int first_class = kWholePort;
    std::vector<Queue> classes;  // empty until a second class comes
  };

  void change(PortId to, int traffic_class, Bytes by, Time now);
  void advance(Queue& queue, Time now) const;
  // Returns whether the packet had been in the queue.
  bool catch_up(const Visit& visit);
  void sight(const Visit& visit);

  const Switch& node_;
  MeasuredSpan span_;
  const ConnectionTable* connections_;
  std::vector<PortQueues> ports_;
  std::vector<Sighting> sightings_;
};

}  // namespace netweave
