#include "net/scheduled/fabric_adapter.hpp"

#include <algorithm>

namespace netweave {

void FabricAdapter::on_arrival(Arrival& arrival) {
  now_ = arrival.time;
  const auto port = static_cast<PortId>(arrival.port & ~kLinkFrameBit);
  if (port >= ports_.size()) {
    on_control_cell(arrival.as<ControlCell>());
    return;
  }
  if (port != arrival.port) {
    FabricElement::on_arrival(arrival);
    schedule(port);
    return;
  }
  const ScheduledLayout& layout = domain_->layout;
  if (!layout.is_fabric_port(id(), port)) {
    on_host_packet(arrival);
    return;
  }
  auto& packet = arrival.as<Packet>();
  if (const CellTag* tag = context_.find(packet, kCellTag)) {
    if (tag->voq.egress == id()) {
      on_cells(arrival, *tag);
      return;
    }
    // After a failure, the routes may leave the fabric at another leaf than the one that waits.
    const auto stays = [&](PortId next) { return layout.is_fabric_port(id(), next); };
    if (!std::ranges::all_of(context_.routes().next_hops(id(), packet.dst), stays)) {
      give_up(*tag);
      context_.remove(packet, kCellTag);
    }
  }
  FabricElement::on_arrival(arrival);
}

// Whatever may have shortened a port's queue lets its credits go on.
void FabricAdapter::on_timer(Time now, std::uint8_t kind, std::uint32_t index) {
  now_ = now;
  if (kind == kNextCredit) {
    egresses_[index]->has_timer = false;
  } else {
    FabricElement::on_timer(now, kind, index);
  }
  if (kind == kNextCredit || kind == kPortFree) schedule(static_cast<PortId>(index));
  if (kind == kPauseExpiry || kind == kWatchdog)
    schedule(static_cast<PortId>(index / kTrafficClasses));
}

void FabricAdapter::on_host_packet(Arrival& arrival) {
  auto& packet = arrival.as<Packet>();
  const std::span<const PortId> candidates = context_.routes().next_hops(id(), packet.dst);
  const ScheduledLayout::Exit* exit = candidates.empty() ? nullptr : exit_for(packet);
  if (exit == nullptr) {
    FabricElement::on_arrival(arrival);
    return;
  }
  const Source from{arrival.port, packet.traffic_class};
  // Until the packet is sprayed, one link stands for all.
  const PortId to = exit->leaf == id() ? exit->port : candidates.front();
  if (!passes_programs(packet, from, to, now_)) return;
  Voq& voq = voq_for(packet, from.port, *exit);
  if ((domain_->options.unscheduled & class_bit(packet.traffic_class)) != 0) {
    send_on(packet, from, make_cells(voq, packet, to), {now_, arrival.lead});
    return;
  }
  if (!admit_aside(packet, from, to, voq.arrived - voq.sent, now_)) return;
  store().push(voq.packets, packet, from).bound = {to, 0, true};
  voq.arrived += packet.wire_bytes;
  const ControlCell request{.kind = ControlCell::Kind::request,
                            .voq = voq.name,
                            .bytes = voq.arrived,
                            .crossing = voq.crossing};
  exit->leaf == id() ? on_request(request) : send_cell(exit->leaf, request, voq.crossing);
  domain_->options.peak_voq.add(id(), voq.arrived - voq.sent);
}

// Each port of a NIC has an address of its own, for which the remainder of the entropy stands.
// Returns null if the fabric knows of no way to any.
const ScheduledLayout::Exit* FabricAdapter::exit_for(const Packet& packet) {
  const auto is_usable = [this](const ScheduledLayout::Exit& exit) {
    return sprayer_->reaches(exit.target, now_) &&
           domain_->reachability.is_up(exit.leaf, exit.port, now_);
  };
  const auto exits = domain_->layout.exits(packet.dst);
  const std::int64_t usable = std::ranges::count_if(exits, is_usable);
  if (usable == 0) return nullptr;
  std::int64_t turn = packet.entropy % usable;
  if (usable == std::ssize(exits)) return &exits[turn];
  return &*std::ranges::find_if(exits,
                                [&](const auto& exit) { return is_usable(exit) && turn-- == 0; });
}

FabricAdapter::Voq& FabricAdapter::voq_for(const Packet& packet, PortId from,
                                           const ScheduledLayout::Exit& exit) {
  const std::uint64_t link = domain_->layout.plan().topology().link_id(exit.leaf, exit.port);
  const std::uint32_t lane =
      lane_index(domain_->options.has_voqs_by_port ? from : 0, packet.traffic_class);
  const auto [entry, is_new] = voq_ids_.try_emplace((link << 32U) | lane, voqs_.size());
  if (is_new) {
    voqs_.push_back({{id(), entry->second, exit.leaf, exit.port, packet.traffic_class},
                     exit.target,
                     domain_->layout.crossing(id(), packet.dst)});
  }
  return voqs_[entry->second];
}

void FabricAdapter::on_credit(Voq& voq, Bytes total) {
  voq.credit = std::max(voq.credit, total);
  while (voq.sent < voq.credit) {
    PacketStore::Slot slot = store().pop_front(voq.packets);
    voq.sent += slot.packet.wire_bytes;
    if (voq.name.egress == id()) settle(stream_of(voq.name), slot.packet.wire_bytes);
    queue_from_aside(slot.packet, slot.from, make_cells(voq, slot.packet, slot.bound.to),
                     {now_, 0});
  }
}

// Returns the port to take. That is `otherwise` for a packet that stays on this leaf, or whose
// routes have gone while it waited.
PortId FabricAdapter::make_cells(Voq& voq, Packet& packet, PortId otherwise) {
  if (voq.name.egress == id()) return otherwise;
  const CellTag tag{voq.name, voq.target, voq.next_number++, packet.wire_bytes};
  context_.set(packet, kCellTag, tag);
  const std::span<const PortId> candidates = context_.routes().next_hops(id(), packet.dst);
  const PortId to = candidates.empty() ? otherwise : sprayer_->choose(packet, candidates, now_);
  if (!domain_->layout.is_fabric_port(id(), to)) {
    give_up(tag);
    context_.remove(packet, kCellTag);
  }
  return to;
}

void FabricAdapter::send_cell(NodeId to, const ControlCell& cell, Time crossing) {
  if (last_cell_at_.empty()) last_cell_at_.resize(domain_->layout.switches().size());
  Time& last = last_cell_at_[domain_->layout.index_of(to)];
  last = post_cell(to, cell, std::max(now_ + crossing, last + 1));
}

}  // namespace netweave
