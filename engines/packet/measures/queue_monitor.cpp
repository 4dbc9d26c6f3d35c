#include "engines/packet/measures/queue_monitor.hpp"

#include <algorithm>

namespace netweave {

void QueueMonitor::on_enqueue(const Visit& visit) {
  sight(visit);
  change(visit.to, visit.packet.traffic_class, visit.packet.wire_bytes, visit.now);
}

void QueueMonitor::on_dequeue(const Visit& visit) {
  if (!catch_up(visit)) sight(visit);
}

void QueueMonitor::on_drop(const Visit& visit, DropCause cause) {
  if (!catch_up(visit) && cause != DropCause::no_route) sight(visit);
}

// No hook says whether its packet had waited, and an arrival may take the place of the last in the
// queue. The port's own count shows both.
bool QueueMonitor::catch_up(const Visit& visit) {
  const Bytes by = node_.ports()[visit.to].queue_bytes - ports_[visit.to].whole.bytes;
  if (by != 0) change(visit.to, visit.packet.traffic_class, by, visit.now);
  return by != 0;
}

void QueueMonitor::advance(Queue& queue, Time now) const {
  queue.depths.add(queue.bytes, span_.overlap(queue.since, now));
  queue.since = now;
}

void QueueMonitor::change(PortId to, int traffic_class, Bytes by, Time now) {
  PortQueues& port = ports_[to];
  if (port.first_class == kWholePort) port.first_class = traffic_class;
  if (port.classes.empty() && traffic_class != port.first_class)
    port.classes.emplace_back(port.whole).traffic_class = port.first_class;
  if (!port.classes.empty()) {
    auto queue = std::ranges::lower_bound(port.classes, traffic_class, {}, &Queue::traffic_class);
    if (queue == port.classes.end() || queue->traffic_class != traffic_class)
      queue = port.classes.insert(queue, Queue{traffic_class});
    advance(*queue, now);
    queue->bytes += by;
  }
  port.area += Wide{port.whole.bytes} * (now - port.whole.since);
  advance(port.whole, now);
  port.whole.bytes += by;
}

void QueueMonitor::sight(const Visit& visit) {
  const Packet& packet = visit.packet;
  if (connections_ == nullptr || packet.kind != PacketKind::data || packet.is_resent ||
      (packet.sequence != 0 && !packet.ends_message))
    return;
  const Connection& connection = connections_->connections[packet.connection];
  if (!connection.is_flow() || connection.qp_index != 0) return;
  for (const bool is_last : {false, true}) {
    if (is_last ? packet.ends_message : packet.sequence == 0) {
      sightings_.push_back({connection.row, is_last, visit.now, node_.detail(visit.to).spec.link,
                            ports_[visit.to].whole.bytes});
    }
  }
}

void QueueMonitor::finish(Time end) {
  for (PortQueues& port : ports_) {
    port.area += Wide{port.whole.bytes} * std::max<Time>(0, end - port.whole.since);
    advance(port.whole, end);
    for (Queue& queue : port.classes) advance(queue, end);
  }
}

std::vector<std::pair<int, const QueueMonitor::Depths*>> QueueMonitor::histograms(
    PortId port) const {
  const PortQueues& queues = ports_[port];
  std::vector<std::pair<int, const Depths*>> all{{kWholePort, &queues.whole.depths}};
  if (queues.classes.empty() && queues.first_class != kWholePort)
    all.emplace_back(queues.first_class, &queues.whole.depths);
  for (const Queue& queue : queues.classes) all.emplace_back(queue.traffic_class, &queue.depths);
  return all;
}

}  // namespace netweave
