#include "net/scheduled/fabric_element.hpp"

#include <algorithm>

namespace netweave {

const HeaderField<CellTag> kCellTag;

FabricElement::FabricElement(Wiring wiring, const SwitchModel& model, const SwitchPlan& plan,
                             const Routes& routes, const TrafficFacts& traffic, std::uint64_t seed,
                             std::shared_ptr<ScheduledDomain> domain)
    : Switch(std::move(wiring), model, plan, routes, traffic, seed),
      domain_(std::move(domain)),
      context_(*this, RunningPrograms::kFirstProgram) {
  auto sprayer = std::make_unique<Sprayer>(context_, *domain_, std::move(policy()));
  sprayer_ = sprayer.get();
  policy() = std::move(sprayer);
}

void FabricElement::on_arrival(Arrival& arrival) {
  now_ = arrival.time;
  Switch::on_arrival(arrival);
}

void FabricElement::on_timer(Time now, std::uint8_t kind, std::uint32_t index) {
  now_ = now;
  Switch::on_timer(now, kind, index);
}

void FabricElement::on_lost(const Packet& packet) {
  if (const CellTag* tag = context_.find(packet, kCellTag)) give_up(*tag);
}

void FabricElement::give_up(const CellTag& tag) {
  last_timeout_ =
      post_cell(tag.voq.egress, {ControlCell::Kind::timeout, tag.voq, tag.number, tag.bytes},
                std::max(now_ + domain_->options.reassembly_timeout, last_timeout_ + 1));
}

Time FabricElement::post_cell(NodeId to, const ControlCell& cell, Time earliest) {
  const Partition& partition = domain_->partition;
  const ProcessId process = partition.process_of[to];
  const bool is_near = process == partition.process_of[id()] || partition.lookahead == kForever;
  const Time time = std::max(earliest, now_ + (is_near ? 1 : partition.lookahead));
  const std::size_t own = (kControlPortsOfASwitch * domain_->layout.index_of(id())) +
                          static_cast<std::size_t>(cell.kind == ControlCell::Kind::timeout);
  post(process, to, static_cast<PortId>(kLastControlPort - own), {time, 0}).store(cell);
  return time;
}

}  // namespace netweave
