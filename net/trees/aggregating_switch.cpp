#include "net/trees/aggregating_switch.hpp"

#include <algorithm>
#include <stdexcept>

namespace netweave {
namespace {

// A slot's bitmap has two bits for each branch.
std::uint32_t contribution_bit(std::size_t branch) {
  return static_cast<std::uint32_t>(2 * branch);
}
std::uint32_t receipt_bit(std::size_t branch) { return contribution_bit(branch) + 1; }

}  // namespace

AggregatingSwitch::AggregatingSwitch(Wiring wiring, const SwitchModel& model,
                                     const SwitchPlan& plan, const Routes& routes,
                                     const TrafficFacts& traffic, std::uint64_t seed,
                                     const TreeTable& trees)
    : Switch(std::move(wiring), model, plan, routes, traffic, seed),
      trees_(trees),
      vertex_states_(trees.vertex_counts[id()]) {}

AggregatingSwitch::VertexState& AggregatingSwitch::state_of(const TreeVertex& vertex) {
  VertexState& state = vertex_states_[vertex.index_at_switch];
  if (state.is_used) return state;
  const PortId any = vertex.is_root() ? vertex.branches.front().child.port : vertex.parent.port;
  state = {SlotPool(2 * vertex.branches.size()), ports_[any].clock, true};
  for (const TreeVertex::Branch& branch : vertex.branches) {
    const ByteClock clock = ports_[branch.child.port].clock;
    if (clock.is_faster_than(state.fastest)) state.fastest = clock;
  }
  return state;
}

void AggregatingSwitch::on_arrival(Arrival& arrival) {
  if ((arrival.port & kLinkFrameBit) != 0 || !arrival.as<Packet>().is_of_tree()) {
    Switch::on_arrival(arrival);
    return;
  }
  ++packets_taken_;
  const auto& packet = arrival.as<Packet>();
  const TreeVertex& vertex = trees_.vertices[TreeAddress::index_of(packet)];
  SlotPool& pool = state_of(vertex).pool;
  Step step{.vertex = vertex,
            .tree = trees_.trees[vertex.tree],
            .pool = pool,
            .number = widen(packet.sequence, pool.first()),
            .now = {arrival.time, arrival.lead},
            .from = Source{arrival.port, packet.traffic_class}};
  // What is older is a repeat, whose sender has had its answer since.
  if (step.number >= pool.first() && !step.tree.is_retired()) {
    if (packet.kind == PacketKind::contribution) {
      on_contribution(step, arrival);
    } else if (packet.kind == PacketKind::sum) {
      on_sum_from_above(step, arrival);
    } else if (packet.kind == PacketKind::receipt) {
      on_receipt(step, TreeAddress::branch_of(packet));
    } else {
      on_release(step);
    }
    free_slots(step);
  }
  if (step.from && details_[arrival.port].spec.own_credit_block != 0)
    return_credit(arrival.port, packet, arrival.time);
}

void AggregatingSwitch::on_timer(Time now, std::uint8_t kind, std::uint32_t index) {
  if (kind < kAdded) {
    Switch::on_timer(now, kind, index);
    return;
  }
  const auto [row, number] = deferred_[index];
  free_places_.push_back(index);
  const TreeVertex& vertex = trees_.vertices[row];
  Step step{vertex, trees_.trees[vertex.tree], state_of(vertex).pool, number, {now, 0}, {}};
  if (number < step.pool.first()) return;
  kind == kAdded ? on_added(step) : on_sum(step);
  free_slots(step);
}

Time AggregatingSwitch::streamable_at(const TreeVertex& vertex, const Arrival& arrival) {
  const auto& packet = arrival.as<Packet>();
  if (!packet.is_partly_here) return arrival.time;
  const std::int64_t lag = ports_[arrival.port].clock.fine_duration(packet.wire_bytes) -
                           state_of(vertex).fastest.fine_duration(packet.wire_bytes);
  return arrival.time + (lag >> kFineBits);
}

void AggregatingSwitch::defer(const Step& step, TreeTimer timer, Time time) {
  if (free_places_.empty()) {
    free_places_.push_back(static_cast<std::uint32_t>(deferred_.size()));
    deferred_.emplace_back();
  }
  deferred_[free_places_.back()] = {
      static_cast<std::uint32_t>(&step.vertex - trees_.vertices.data()), step.number};
  set_timer(time, timer, free_places_.back());
  free_places_.pop_back();
}

void AggregatingSwitch::on_contribution(Step& step, const Arrival& arrival) {
  const auto& packet = arrival.as<Packet>();
  const std::uint32_t branch = TreeAddress::branch_of(packet);
  Slot& slot = step.slot();
  if (!step.pool.mark(step.number, contribution_bit(branch))) {
    on_repeat(step, branch);
    return;
  }
  if (slot.contributions++ > 0 &&
      (slot.wire_bytes != packet.wire_bytes || slot.ends_message != packet.ends_message)) {
    throw std::logic_error("the sources of a tree sent messages of different lengths");
  }
  slot.wire_bytes = packet.wire_bytes;
  slot.ends_message = packet.ends_message;

  slot.ready_at = std::max(slot.ready_at, streamable_at(step.vertex, arrival));
  if (slot.contributions < step.vertex.sources) return;
  const Time added_at = slot.ready_at + step.vertex.latency;
  added_at == arrival.time ? on_added(step) : defer(step, kAdded, added_at);
}

// A source has had no answer. Where there is none yet, every source asks again, so one branch's
// repeats are enough to drive whatever was lost further on.
void AggregatingSwitch::on_repeat(Step& step, std::uint32_t branch) {
  const TreeVertex& vertex = step.vertex;
  if (step.slot().is_released) {
    send_to(step, vertex.branches[branch].child,
            step.tree.needs_receipts ? PacketKind::release : PacketKind::sum);
    return;
  }
  const auto driver = std::ranges::find(vertex.branches, true, &TreeVertex::Branch::has_sources);
  if (step.slot().is_added && driver == vertex.branches.begin() + branch) on_added(step);
}

void AggregatingSwitch::on_added(Step& step) {
  step.slot().is_added = true;
  if (step.vertex.is_root()) {
    on_sum(step);
  } else {
    send_to(step, step.vertex.parent, PacketKind::contribution);
  }
}

void AggregatingSwitch::on_sum_from_above(Step& step, const Arrival& arrival) {
  step.slot().wire_bytes = arrival.as<Packet>().wire_bytes;
  step.slot().ends_message = arrival.as<Packet>().ends_message;
  const Time ready_at = streamable_at(step.vertex, arrival);
  ready_at == arrival.time ? on_sum(step) : defer(step, kSumArrived, ready_at);
}

void AggregatingSwitch::on_sum(Step& step) {
  Slot& slot = step.slot();
  if (!step.tree.needs_receipts) {
    if (!std::exchange(slot.is_released, true)) copy_down(step);
  } else if (slot.receipts < step.vertex.destinations) {
    copy_down(step);
  } else {
    on_all_receipts(step);
  }
}

// In a server no slots hold the sources back. So the packet that completed the sum keeps its
// credit until the copy with the longest wait has left; GPUs always take what comes. A sum for
// one GPU keeps none: it cannot overfill a link, and its wait would fall on the slowest source.
void AggregatingSwitch::copy_down(Step& step) {
  const std::vector<TreeVertex::Branch>& branches = step.vertex.branches;
  const auto wait = [this](const TreeVertex::Branch& branch) {
    return branch.has_destinations ? ports_[branch.child.port].queue_bytes : -1;
  };
  const auto holder = step.tree.is_in_server && step.from &&
                              (step.vertex.sources == 1 || step.vertex.destinations > 1)
                          ? std::ranges::max_element(branches, {}, wait) - branches.begin()
                          : -1;
  for (std::ptrdiff_t each = 0; each < std::ssize(branches); ++each) {
    if (!branches[each].has_destinations || step.pool.has_seen(step.number, receipt_bit(each)))
      continue;
    send_to(step, branches[each].child, PacketKind::sum,
            each == holder ? *std::exchange(step.from, std::nullopt) : Source{kOwnPort, 0});
  }
}

void AggregatingSwitch::on_receipt(Step& step, std::uint32_t branch) {
  Slot& slot = step.slot();
  if (step.pool.mark(step.number, receipt_bit(branch)) &&
      ++slot.receipts == step.vertex.destinations) {
    on_all_receipts(step);
  }
}

void AggregatingSwitch::on_all_receipts(Step& step) {
  if (step.vertex.is_root()) {
    on_release(step);
    return;
  }
  send_to(step, step.vertex.parent, PacketKind::receipt);
  if (step.vertex.sources == 0) step.slot().is_released = true;
}

void AggregatingSwitch::on_release(Step& step) {
  if (std::exchange(step.slot().is_released, true)) return;
  for (const TreeVertex::Branch& branch : step.vertex.branches) {
    if (branch.has_sources) send_to(step, branch.child, PacketKind::release);
  }
}

void AggregatingSwitch::send_to(const Step& step, const TreeAddress& address, PacketKind kind,
                                Source from) {
  Packet packet = step.tree.blank;
  packet.kind = kind;
  packet.sequence = static_cast<std::uint32_t>(step.number);
  address.write_to(packet);
  if (packet.carries_data()) {
    packet.wire_bytes = step.slot().wire_bytes;
    packet.ends_message = step.slot().ends_message;
    packet.traffic_class = step.tree.data_class;
  }
  ++packets_made_;
  originate(packet, from, address.port, step.now);
}

// Packet n exists only once some source is done with n - slots, which all the others sent only
// when done with n - 2 slots. So one shadow copy of each slot answers every repeat that matters.
void AggregatingSwitch::free_slots(const Step& step) {
  SlotPool& pool = step.pool;
  if (step.tree.recovers) {
    pool.free_below(step.number - (2 * step.tree.slots) + 1);
    return;
  }
  while (!pool.empty() && pool.front().is_released) pool.free_below(pool.first() + 1);
}

}  // namespace netweave
