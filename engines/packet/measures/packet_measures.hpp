#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "engines/packet/measures/flow_history.hpp"
#include "engines/packet/measures/port_settings.hpp"
#include "engines/packet/measures/queue_monitor.hpp"
#include "engines/packet/measures/throughput_meter.hpp"
#include "transport/nic.hpp"

namespace netweave {

// Measures what `distributions` and `learning` ask of the packet engine. Where they are off, it
// leaves the devices as they are.
class PacketMeasures {
 public:
  // `world` must outlive it, and must not run without it.
  explicit PacketMeasures(World& world);

  void start(RunObserver& observer);
  // Takes what the hosts have logged. Must be called between windows, and often.
  void gather();
  // These two pass on the tables. All MPI ranks call the first while they still have their devices,
  // and only the first rank calls the second, whose records must hold the flows.
  void finish_switches(Time end);
  void finish(RunRecords& records);

 private:
  void report_queues() const;
  void report_delays() const;
  void report_sightings() const;

  const World& world_;
  RunObserver* observer_ = nullptr;
  MeasuredSpan span_;
  bool has_distributions_ = false;
  bool has_queues_ = false;
  bool has_delays_ = false;
  bool are_hosts_logged_ = false;
  std::optional<Settings> learning_;
  std::int64_t most_rows_ = 0;
  std::deque<QueueMonitor> monitors_;
  std::vector<Nic*> nics_;  // empty unless they log
  std::vector<HostEvent> batch_;
  // By workload, and by whether the packets stayed in a server.
  std::map<std::pair<std::uint32_t, bool>, Histogram<7>> delays_;
  std::unique_ptr<ThroughputMeter> throughput_;
  std::optional<FlowHistory> history_;
  std::optional<PortSettings> ports_;
};

}  // namespace netweave
