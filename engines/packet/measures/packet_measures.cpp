#include "engines/packet/measures/packet_measures.hpp"

#include <algorithm>
#include <tuple>

#include "engines/packet/measures/link_rows.hpp"
#include "engines/packet/world.hpp"

namespace netweave {

PacketMeasures::PacketMeasures(World& world)
    : world_(world),
      span_(MeasuredSpan::of(world.scenario)),
      throughput_(ThroughputMeter::of(world)) {
  const Settings& scenario = world.scenario;
  if (world.cluster.variant.only_workload) return;
  has_distributions_ = scenario.has("distributions");
  if (has_distributions_) {
    const Settings asked = scenario.section("distributions");
    has_queues_ = !asked.has("queues") || asked.flag("queues");
    has_delays_ = !asked.has("delay") || asked.flag("delay");
  }
  if (scenario.has("learning")) {
    learning_ = scenario.section("learning");
    most_rows_ = learning_->integer("most_rows");
    ports_.emplace(world.fabric);
  }
  are_hosts_logged_ = has_delays_ || throughput_ || learning_;
  for (const auto& device : world.fabric.devices()) {
    if (!device) continue;
    if (auto* node = dynamic_cast<Switch*>(device.get())) {
      if (!has_queues_ && !learning_) continue;
      node->add_observer(monitors_.emplace_back(*node, has_queues_ ? span_ : MeasuredSpan{0, 0},
                                                learning_ ? &world.traffic.table() : nullptr));
    } else if (are_hosts_logged_) {
      nics_.emplace_back(&dynamic_cast<Nic&>(*device))->start_logging();
    }
  }
}

void PacketMeasures::start(RunObserver& observer) {
  observer_ = &observer;
  if (learning_) history_.emplace(*learning_, most_rows_, world_.traffic.table(), observer);
}

void PacketMeasures::gather() {
  if (!are_hosts_logged_) return;
  const std::vector<Connection>& connections = world_.traffic.table().connections;
  batch_.clear();
  for (Nic* nic : nics_) {
    batch_.insert(batch_.end(), nic->log().begin(), nic->log().end());
    nic->log().clear();
  }
  world_.fabric.split().ranks().gather(batch_);
  for (const HostEvent& event : batch_) {
    const Connection& connection = connections[event.connection];
    if (event.kind != HostEvent::Kind::arrival || connection.is_control) continue;
    if (throughput_) throughput_->add(connection.row, event.time, event.payload);
    if (has_delays_ && event.delay != kNever && span_.contains(event.time))
      delays_[{connection.workload, connection.is_in_server}].add(event.delay, 1);
  }
  if (history_) history_->add(batch_);
}

void PacketMeasures::finish_switches(Time end) {
  for (QueueMonitor& monitor : monitors_) monitor.finish(end);
  if (has_queues_) report_queues();
  if (ports_) {
    ports_->report(monitors_, end, *observer_);
    report_sightings();
  }
}

void PacketMeasures::finish(RunRecords& records) {
  if (throughput_) throughput_->finish(records, *observer_);
  if (has_distributions_ || throughput_)
    report_span(world_.scenario, throughput_.get(), records, *observer_);
  if (has_delays_) report_delays();
  if (history_) history_->finish(records);
}

void PacketMeasures::report_queues() const {
  RowStream rows(
      *observer_,
      {"queue_depths",
       "bin",
       {RowStream::whole("link", "1", "row of /links"),
        RowStream::whole("traffic_class", "1", "traffic class; -1 for the whole port"),
        RowStream::whole("low_bytes", "bytes", "lower bound of the bin"),
        RowStream::real("queue_bytes", "bytes", "mean depth while in the bin"),
        RowStream::whole("max_queue_bytes", "bytes", "greatest depth in the bin"),
        RowStream::whole("duration_ps", "ps", "time for which the depth was in the bin")}});
  struct Row {
    LinkId link;
    int traffic_class;
    QueueMonitor::Depths::Bin bin;
  };
  LinkRows<Row> all(world_.fabric.split().ranks(), [&](const Row& row) {
    rows.add(row.link, row.traffic_class, row.bin.lower_bound(), row.bin.mean(), row.bin.largest,
             row.bin.weight);
  });
  for (const QueueMonitor& monitor : monitors_) {
    for (std::size_t index = 0; index < monitor.node().ports().size(); ++index) {
      const auto port = static_cast<PortId>(index);
      for (const auto& [traffic_class, depths] : monitor.histograms(port)) {
        for (const auto& bin : depths->bins())
          all.add({monitor.node().detail(port).spec.link, traffic_class, bin});
      }
    }
  }
  all.finish();
  rows.flush();
}

void PacketMeasures::report_delays() const {
  RowStream rows(*observer_,
                 {"packet_delays",
                  "bin",
                  {RowStream::whole("workload", "1", "row of /workloads"),
                   RowStream::whole("scale_up", "1", "1 for packets that stayed in a server"),
                   RowStream::whole("low_ps", "ps", "lower bound of the bin"),
                   RowStream::real("delay_ps", "ps", "mean one-way delay in the bin"),
                   RowStream::whole("max_delay_ps", "ps", "longest delay in the bin"),
                   RowStream::whole("packets", "1", "data packets whose delay was in the bin")}});
  for (const auto& [key, delays] : delays_) {
    for (const auto& bin : delays.bins())
      rows.add(key.first, key.second, bin.lower_bound(), bin.mean(), bin.largest, bin.weight);
  }
  rows.flush();
}

void PacketMeasures::report_sightings() const {
  std::vector<QueueMonitor::Sighting> all;
  for (const QueueMonitor& monitor : monitors_)
    all.insert(all.end(), monitor.sightings().begin(), monitor.sightings().end());
  world_.fabric.split().ranks().gather(all);
  std::ranges::sort(all, {}, [](const QueueMonitor::Sighting& each) {
    return std::tie(each.flow, each.is_last, each.time, each.link);
  });
  RowStream rows(
      *observer_,
      {"path_queues",
       "row",
       {RowStream::whole("flow", "1", "row of /flows"),
        RowStream::whole("is_last", "1", "0 for the flow's first packet, 1 for its last"),
        RowStream::whole("time_ps", "ps", "when the packet reached the port"),
        RowStream::whole("link", "1", "row of /links"),
        RowStream::whole("queue_bytes", "bytes", "what was waiting there, in all classes")}});
  for (const auto& [flow, is_last, time, link, queue_bytes] : all)
    rows.add(flow, is_last, time, link, queue_bytes);
  rows.flush();
}

}  // namespace netweave
