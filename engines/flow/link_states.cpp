#include "engines/flow/link_states.hpp"

#include <algorithm>
#include <bit>
#include <functional>

#include "net/circuits/circuit_table.hpp"

namespace netweave {
namespace {

constexpr Time kBriefTime = 500 * kMicrosecond;

std::uint64_t hash_of(const LinkFault& fault) {
  return combine(combine(static_cast<std::uint64_t>(fault.effect), fault.rate),
                 std::bit_cast<std::uint64_t>(fault.probability));
}

LinkStates::State healthy(const LinkSpec& spec) {
  LinkStates::State state{.rate = spec.rate,
                          .faults = {.has_loss = spec.loss > 0 || spec.bit_error_rate > 0}};
  if (spec.loss > 0) state.faults.impairment += hash_of({.probability = spec.loss});
  if (spec.bit_error_rate > 0) {
    state.faults.impairment +=
        hash_of({.effect = LinkFault::Effect::bit_errors, .probability = spec.bit_error_rate});
  }
  return state;
}

}  // namespace

LinkStates::LinkStates(const World& world) : world_(world) {
  const auto add = [this](const Period& period) {
    changes_.insert(changes_.end(), {period.from, period.until});
  };
  for (const LinkFault& fault : world.faults.links) add(fault.period);
  for (const ReceiverFault& fault : world.faults.receivers) add(fault.period);
  if (const CircuitTable* circuits = world.plan.topology().circuits())
    changes_.insert(changes_.end(), circuits->changes.begin(), circuits->changes.end());
  std::erase(changes_, kForever);
  std::ranges::sort(changes_, std::greater{});
  if (!changes_.empty()) last_change_ = changes_.front();
  advance(0);
}

Time LinkStates::next_change() const { return changes_.empty() ? kForever : changes_.back(); }

void LinkStates::advance(Time now) {
  while (next_change() <= now) changes_.pop_back();
  impaired_.clear();
  frozen_ = {};
  frozen_.is_frozen = true;
  for (const LinkFault& fault : world_.faults.links) {
    if (!fault.period.contains(now)) continue;
    frozen_.links.emplace_back(fault).period = {};
    State& state = impaired(fault.link);
    state.faults.impairment += hash_of(fault);
    state.faults.has_outage |= fault.effect == LinkFault::Effect::down;
    state.faults.has_brief_fault |= fault.period.until - fault.period.from <= kBriefTime;
    state.faults.has_loss |= fault.probability > 0;
    if (fault.effect == LinkFault::Effect::degrade) state.rate = std::min(state.rate, fault.rate);
  }
  // A slow receiver limits the links that lead to it.
  for (const ReceiverFault& fault : world_.faults.receivers) {
    if (!fault.period.contains(now)) continue;
    frozen_.receivers.emplace_back(fault).period = {};
    for (const Link& link : world_.plan.network().links_from(fault.host)) {
      State& state = impaired(world_.plan.topology().link_id(link.dst, link.dst_port));
      state.faults.impairment += combine(fault.rate, fault.buffer);
      state.faults.has_outage |= fault.rate == 0;
      if (fault.rate > 0) state.rate = std::min(state.rate, fault.rate);
    }
  }
  if (const CircuitTable* circuits = world_.plan.topology().circuits())
    add_circuits(*circuits, now);
}

// A rotating circuit has its mean rate. One that has been set and is still dark is an outage.
void LinkStates::add_circuits(const CircuitTable& circuits, Time now) {
  for (const CircuitCable& cable : circuits.cables) {
    const CircuitCable::Span span = circuits.span_after(cable, now);
    if (circuits.period == 0 && (now < span.set || now >= span.lit)) continue;
    for (const CircuitCable::End& end : {cable.one, cable.other}) {
      State& state = impaired(world_.plan.topology().link_id(end.node, end.port));
      state.rate =
          std::max<Rate>(1, std::llround(static_cast<double>(state.rate) * circuits.duty(cable)));
      state.faults.has_outage |= circuits.period == 0;
    }
  }
}

LinkStates::State& LinkStates::impaired(LinkId link) {
  return impaired_.try_emplace(link, healthy(world_.plan.topology().links()[link].spec))
      .first->second;
}

LinkStates::State LinkStates::of(LinkId link) const {
  const auto found = impaired_.find(link);
  return found != impaired_.end() ? found->second
                                  : healthy(world_.plan.topology().links()[link].spec);
}

}  // namespace netweave
