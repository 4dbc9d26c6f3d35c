#pragma once

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "core/kernel/stop_request.hpp"
#include "engines/packet/reuse/footprint.hpp"
#include "net/fabric.hpp"
#include "transport/connection.hpp"

namespace netweave {

// Adds up the links' packets by the group of ranks that sent them. The sums do not depend on the
// order of the packets. Only count() may be called during a window.
class TrafficMeter final : public LinkTap {
 public:
  // The group of traffic that is no collective's. In an Alarm it also stands for several groups.
  static constexpr std::uint32_t kNoGroup = kNoId;

  // A note that traffic with no known footprint has crossed a link.
  struct Alarm {
    std::uint32_t group = kNoGroup;
    bool is_foreign = false;
  };
  // The message bytes that a group has put into the network, and the first and last time it did.
  struct Injection {
    Bytes sent = 0;
    Time first = kForever;
    Time last = kNever;

    void add(const Injection& other);
  };

  // An alarm on a watched link asks the kernel to stop `delay` later.
  TrafficMeter(Fabric& fabric, const ConnectionTable& table, StopRequest& stop_request, Time delay);
  TrafficMeter(const TrafficMeter&) = delete;
  TrafficMeter& operator=(const TrafficMeter&) = delete;

  // Set-up calls these two in this order. Groups are numbered from 0.
  void assign(ConnectionId connection, std::uint32_t group);
  void connect_threads(int threads);

  void count(const Packet& packet, const Transmission& transmission, int thread) override;
  // Sets whether the group's data raises alarms. Packets of no group always do.
  void set_alarming(std::uint32_t group, bool is_alarming) { is_alarming_[group] = is_alarming; }
  void watch(const Footprint& footprint, int change);

  std::vector<std::pair<LinkId, Alarm>> take_alarms();
  Injection take_injection(std::uint32_t group);
  GroupTraffic take_traffic(std::uint32_t group);
  // Whether only this group's data has been on the footprint's links since `time`.
  [[nodiscard]] bool was_alone(std::uint32_t group, const Footprint& footprint, Time time) const;

 private:
  struct Owner {
    std::uint32_t group = kNoGroup;
    std::uint32_t header = 0;
    bool is_control = false;  // it carries the group's credits
  };
  struct alignas(64) Group {
    std::vector<LinkId> links;  // links that have counted bytes for the group
    Bytes sent = 0;
    Injection injection;
  };
  // What one thread has counted.
  struct alignas(64) Counter {
    std::vector<Group> groups;
    std::vector<LinkId> alarmed;
  };
  struct GroupBytes {
    std::uint32_t group;
    bool has_data = false;
    Bytes bytes = 0;
  };
  struct LastUse {
    Time time = kNever;
    std::uint32_t group = kNoGroup;
  };
  struct OnLink {
    std::vector<GroupBytes> by_group;
    // The last two groups whose data crossed the link, the later first.
    std::array<LastUse, 2> last_uses;
    std::optional<Alarm> alarm;
    int watchers = 0;
  };

  void raise_alarm(const Transmission& transmission, std::uint32_t group, Counter& counter);
  static void note_use(OnLink& link, LastUse use);

  const ConnectionTable& table_;
  StopRequest& stop_request_;
  Time delay_;
  std::vector<Owner> owners_;      // by connection
  std::vector<bool> is_alarming_;  // by group
  std::vector<Counter> counters_;  // by thread
  std::vector<OnLink> links_;
};

}  // namespace netweave
