#include "engines/flow/flow_messages.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace netweave {
namespace {

// Times are whole picoseconds and loads have single precision. Neither may let a flow beat its
// ideal time.
double rounding_of(const Footprint& footprint) {
  return 2 + (std::numeric_limits<float>::epsilon() * footprint.link_time);
}

}  // namespace

bool FlowMessages::is_run_outside(ConnectionId connection) const {
  return runner_ != nullptr && runner_->takes(connection);
}

void FlowMessages::send(ConnectionId connection, Bytes bytes, Bytes framing) {
  Connection& row = table_.connections[connection];
  row.bytes += bytes + framing;
  row.framing += framing;
  ++row.messages_sent;
  if (row.start == kNever) row.start = scheduler_.now();
  if (row.src == row.dst) {
    row.delivered_bytes += bytes + framing;
    for (const Event event : {kDelivery, kAcknowledgement}) schedule(connection, event, 0);
    return;
  }
  if (is_run_outside(connection)) runner_->send(connection, bytes + framing);
  const auto [entry, is_idle] = lines_.try_emplace(connection);
  entry->second.waiting.push_back({connection, bytes, framing});
  if (is_idle) start_next(connection, kForever);
}

void FlowMessages::start_next(ConnectionId connection, Time rest) {
  Line& line = lines_.at(connection);
  line.transfer = {.workload = table_.connections[connection].workload,
                   .payloads = {line.waiting.front()},
                   .bytes = line.waiting.front().bytes};
  line.waiting.pop_front();
  line.progress_at_hand_over = 0;
  line.strand =
      network_.start(line.transfer, {.rest = rest}, *this, connection, is_run_outside(connection));
  table_.connections[connection].has_detoured |= line.transfer.footprint.has_detours;
  line.injection = injections_.add(line.transfer, scheduler_.now());
  line.injected_at = kNever;
}

void FlowMessages::end_first(ConnectionId connection) {
  Line& line = lines_.at(connection);
  const Payload& sent = line.transfer.payloads.front();
  table_.connections[connection].delivered_bytes += sent.framed();
  table_.connections[connection].has_detoured |= line.transfer.footprint.has_detours;
  if (listener_)
    listener_(connection, scheduler_.now(), sent.framed() - std::exchange(line.reported, 0));
  network_.end(line.strand);
  if (line.waiting.empty()) {
    lines_.erase(connection);
  } else {
    start_next(connection, 0);
  }
}

void FlowMessages::on_goal(StrandId id) {
  const Strand& strand = network_.strands()[id];
  const Footprint& footprint = strand.transfer->footprint;
  const ConnectionId connection = strand.tag;
  if (Line& line = lines_.at(connection); line.injection) {
    const double wait = injections_.time_left(*line.injection, scheduler_.now());
    if (wait > kNanosecond + rounding_of(footprint)) {
      network_.strands().take_off_links(id);
      line.injected_at = scheduler_.now() + std::llround(wait);
      scheduler_.add(line.injected_at, *this, connection, kInjected);
      return;
    }
  }
  const double delay = strand.delay + footprint.delay + rounding_of(footprint);
  schedule(connection, kDelivery, delay);
  schedule(connection, kAcknowledgement, delay + footprint.reply_delay);
  end_first(connection);
}

void FlowMessages::schedule(ConnectionId connection, Event event, double delay) {
  ++pending_events_;
  scheduler_.add(scheduler_.now() + static_cast<Time>(std::ceil(delay)), *this, connection, event);
}

void FlowMessages::on_event(std::uint32_t connection, std::uint32_t event) {
  if (event == kInjected) {
    const auto found = lines_.find(connection);
    if (found != lines_.end() && found->second.injected_at == scheduler_.now() &&
        !network_.strands()[found->second.strand].is_zoomed)
      on_goal(found->second.strand);
    return;
  }
  --pending_events_;
  Connection& row = table_.connections[connection];
  if (event == kDelivery) {
    row.delivered = scheduler_.now();
    ++row.messages_delivered;
    agents_.deliver(row);
  } else {
    row.finish = scheduler_.now();
    ++row.messages_acknowledged;
    agents_.acknowledge(row);
  }
}

void FlowMessages::deliver(ConnectionId connection) {
  const Footprint& footprint = lines_.at(connection).transfer.footprint;
  replies_[connection].last_due =
      static_cast<double>(scheduler_.now()) + footprint.reply_delay + rounding_of(footprint);
  end_first(connection);
  schedule(connection, kDelivery, 0);
}

void FlowMessages::acknowledge(ConnectionId connection) { acknowledge_at(connection, 0); }

void FlowMessages::acknowledge_in_time(ConnectionId connection) {
  acknowledge_at(connection, replies_[connection].last_due);
}

void FlowMessages::acknowledge_at(ConnectionId connection, double time) {
  const double due = std::max(time, replies_[connection].earliest);
  schedule(connection, kAcknowledgement,
           std::max(0.0, due - static_cast<double>(scheduler_.now())));
}

std::vector<ConnectionId> FlowMessages::busy_connections() const {
  std::vector<ConnectionId> busy;
  busy.reserve(lines_.size());
  for (const auto& [connection, line] : lines_) busy.push_back(connection);
  std::ranges::sort(busy);
  return busy;
}

void FlowMessages::hand_over(MessageRunner& runner) {
  runner_ = &runner;
  for (const ConnectionId connection : busy_connections()) {
    if (!runner.takes(connection)) continue;
    Line& line = lines_.at(connection);
    const Payload& first = line.transfer.payloads.front();
    line.progress_at_hand_over = network_.strands()[line.strand].progress_at(scheduler_.now());
    if (const Footprint& footprint = line.transfer.footprint; line.progress_at_hand_over > 0) {
      replies_[connection].earliest = static_cast<double>(network_.strands()[line.strand].started) +
                                      footprint.link_time + footprint.delay +
                                      footprint.reply_delay + rounding_of(footprint);
    }
    network_.set_zoomed(line.strand, true, line.progress_at_hand_over);
    runner.send(connection, std::llround((1 - line.progress_at_hand_over) *
                                         static_cast<double>(first.framed())));
    for (const Payload& next : line.waiting) runner.send(connection, next.framed());
  }
}

void FlowMessages::take_back(const std::function<Bytes(ConnectionId)>& arrived) {
  for (const ConnectionId connection : busy_connections()) {
    if (!is_run_outside(connection)) continue;
    const Line& line = lines_.at(connection);
    const Payload& first = line.transfer.payloads.front();
    const double share = static_cast<double>(arrived(connection)) /
                         static_cast<double>(std::max<Bytes>(1, first.framed()));
    network_.set_zoomed(line.strand, false, std::min(1.0, line.progress_at_hand_over + share));
  }
  runner_ = nullptr;
}

void FlowMessages::report_progress(Time now) {
  for (auto& [connection, line] : lines_) {
    const auto moved =
        static_cast<Bytes>(network_.strands()[line.strand].progress_at(now) *
                           static_cast<double>(line.transfer.payloads.front().framed()));
    if (moved > line.reported)
      listener_(connection, now, moved - std::exchange(line.reported, moved));
  }
}

void FlowMessages::finish() {
  for (const auto& [connection, line] : lines_) {
    const Payload& first = line.transfer.payloads.front();
    Connection& row = table_.connections[connection];
    row.delivered_bytes +=
        static_cast<Bytes>(network_.strands()[line.strand].progress_at(scheduler_.now()) *
                           static_cast<double>(first.framed()));
    row.has_failed = network_.outages().has_given_up(line.strand);
  }
}

}  // namespace netweave
