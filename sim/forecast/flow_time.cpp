#include "sim/forecast/flow_time.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>

#include "engines/flow/refusals.hpp"
#include "sim/forecast/run_rates.hpp"

namespace netweave {
namespace {

// A kind of transfer is measured at two sizes, in a few rhythms and in its encounters.
constexpr double kTrialsOfAKind = 4;

// Transfers that agree in all of this share their trials.
using Kind = std::tuple<const Communicator*, Parallelism, Operation, Rank, int>;

Kind kind_of(const Demand& demand, bool is_by_group) {
  const int size = 64 - std::countl_zero(static_cast<std::uint64_t>(demand.bytes));
  if (demand.recipe == nullptr) return {nullptr, demand.parallelism, Operation::send, 0, size};
  return {is_by_group ? demand.group : nullptr, demand.parallelism, demand.recipe->plan->call.op,
          demand.group->shape().ranks(), size};
}

}  // namespace

FlowTime::FlowTime(const World& world) : options_(world.cluster) {
  try {
    refuse_keys(world.cluster);
  } catch (const Refused&) {
    is_refused_ = true;
  }
}

void FlowTime::add(const Outlook& outlook, const TracedDemands& traced, double share) {
  struct Uses {
    double times = 0;
    double hops = 0;
  };
  std::map<Kind, Uses> kinds;
  for (std::size_t index = 0; index < outlook.demands.size(); ++index) {
    const Demand& demand = outlook.demands[index];
    const double times = share * demand.times;
    fluid_seconds_ += times * (demand.recipe != nullptr ? run_rates::kCall : run_rates::kMessage);
    Uses& uses = kinds[kind_of(demand, options_.trials && options_.trials->is_by_group)];
    uses = {uses.times + times, std::max(uses.hops, traced.hops_of_one()[index])};
  }
  hops_ += share * traced.hops();
  if (!options_.trials) return;
  for (const auto& [kind, uses] : kinds) {
    trial_hops_ += std::min(uses.times, kTrialsOfAKind) *
                   std::min(uses.hops, options_.trials->hops_for(std::get<Rank>(kind)));
  }
}

std::optional<double> FlowTime::seconds() const {
  if (is_refused_) return std::nullopt;
  const double of_checks =
      options_.trials ? static_cast<double>(options_.checks) * options_.trials->check_hops : 0;
  return fluid_seconds_ + ((trial_hops_ + std::min(of_checks, hops_)) * run_rates::kHop);
}

}  // namespace netweave
