#include "engines/flow/traced_demands.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace netweave {
namespace {

constexpr std::size_t kMostTracedMessages = 50'000;

Time rounded(double time) { return std::llround(std::min(time, static_cast<double>(kForever))); }

// A group's calls of one kind differ only in size, so the one with the most bytes stands for all.
struct Alike {
  std::vector<std::size_t> demands;
  std::size_t heaviest = 0;
};

}  // namespace

TracedDemands::TracedDemands(FluidFabric& fabric, std::span<const Demand> demands)
    : fabric_(fabric),
      demands_(demands),
      pool_bytes_(fabric.world().plan.topology().links().size()),
      hops_of_one_(demands.size()),
      busy_until_(pool_bytes_.size()) {
  using Kind = std::tuple<Parallelism, std::uint32_t, Operation, Rank, std::string_view, Protocol>;
  std::map<Kind, Indices> calls;
  Indices messages;
  for (std::size_t index = 0; index < demands.size(); ++index) {
    const Demand& demand = demands[index];
    if (demand.recipe == nullptr) {
      messages.push_back(index);
      continue;
    }
    const Plan& plan = *demand.recipe->plan;
    calls[{demand.parallelism, demand.slot, plan.call.op, plan.call.root, demand.recipe->algorithm,
           plan.protocol}]
        .push_back(index);
  }
  add_messages(messages);
  for (const auto& [kind, indices] : calls) add_calls(indices);
  demands_ = {};
}

Footprint TracedDemands::footprint_of(const Demand& call) {
  const auto payloads = payloads_of(*call.group, *call.recipe);
  return payloads ? fabric_.footprint_of(*payloads, call.recipe->plan->chunk) : Footprint{};
}

Footprint TracedDemands::footprint_of(ConnectionId connection, Bytes bytes) {
  const Connection& ends = fabric_.world().traffic.table().connections[connection];
  if (ends.src == ends.dst) return {};
  const Payload payload{connection, bytes};
  return fabric_.footprint_of({&payload, 1}, kForever);
}

void TracedDemands::count(const Footprint& footprint, double times) {
  hops_ += footprint.hops * times;
  for (const Load& load : footprint.loads)
    pool_bytes_[fabric_.pool_of(load)] += load.amount * times;
}

// Of many connections, those are traced at which the running sum of the bytes passes a mark.
void TracedDemands::add_messages(const Indices& messages) {
  double all_bytes = 0;
  for (const std::size_t index : messages) all_bytes += demands_[index].all_bytes();
  const double spacing = all_bytes / kMostTracedMessages;
  const bool samples = messages.size() > kMostTracedMessages && spacing > 0;
  double passed = spacing / 2;
  for (const std::size_t index : messages) {
    const Demand& demand = demands_[index];
    double times = demand.times;
    if (samples) {
      passed += demand.all_bytes();
      const double bytes = std::floor(passed / spacing) * spacing;
      if (bytes == 0 || demand.bytes == 0) continue;
      passed = std::max(0.0, passed - bytes);
      times = bytes / static_cast<double>(demand.bytes);
    }
    const Footprint footprint = footprint_of(demand.connection, demand.bytes);
    hops_of_one_[index] = footprint.hops;
    count(footprint, times);
  }
}

// Groups inside a server meet no other, so on a healthy fabric one stands for all of its size.
void TracedDemands::add_calls(const Indices& calls) {
  std::vector<Alike> sets;
  std::map<std::pair<const Communicator*, Rank>, std::size_t> set_of;
  const bool is_healthy = fabric_.world().scenario.sections("faults").empty();
  for (const std::size_t index : calls) {
    const Demand& demand = demands_[index];
    const GroupShape& shape = demand.group->shape();
    const bool is_apart = is_healthy && shape.server_count() == 1;
    const auto [entry, is_new] =
        set_of.try_emplace({is_apart ? nullptr : demand.group, shape.ranks()}, sets.size());
    if (is_new) sets.push_back({{}, index});
    Alike& set = sets[entry->second];
    set.demands.push_back(index);
    if (demand.all_bytes() > demands_[set.heaviest].all_bytes()) set.heaviest = index;
  }

  std::vector<Footprint> footprints;
  std::unordered_map<PoolId, double> together;
  for (const Alike& set : sets) {
    footprints.push_back(footprint_of(demands_[set.heaviest]));
    for (const Load& load : footprints.back().loads) together[fabric_.pool_of(load)] += load.amount;
  }
  for (std::size_t number = 0; number < sets.size(); ++number) {
    const Footprint& footprint = footprints[number];
    double link_time = 0;
    for (const Load& load : footprint.loads) {
      const PoolId pool = fabric_.pool_of(load);
      link_time = std::max(link_time, together[pool] / fabric_.pool(pool).capacity);
    }
    const auto traced_bytes =
        static_cast<double>(std::max<Bytes>(demands_[sets[number].heaviest].bytes, 1));
    double times = 0;
    for (const std::size_t index : sets[number].demands) {
      const double scale = static_cast<double>(demands_[index].bytes) / traced_bytes;
      double& known = link_times_[demands_[index].recipe];
      known = std::max(known, link_time * scale);
      hops_of_one_[index] = footprint.hops * scale;
      times += demands_[index].times * scale;
    }
    count(footprint, times);
  }
}

Time TracedDemands::call(const Recipe& recipe) const {
  const auto found = link_times_.find(&recipe);
  const double link_time = found == link_times_.end() ? 0 : found->second;
  return rounded(recipe.terms.latency + std::max(recipe.terms.bandwidth, link_time));
}

// Each pool serves whole messages in the order in which they were sent.
Pace::Passage TracedDemands::message(ConnectionId connection, Bytes bytes, Time now) {
  Message& last = last_messages_[connection];
  if (last.bytes != bytes) last = {bytes, footprint_of(connection, bytes)};
  auto sent = static_cast<double>(now);
  for (const Load& load : last.footprint.loads) {
    const PoolId pool = fabric_.pool_of(load);
    double& until = busy_until_[pool];
    until = std::max(until, static_cast<double>(now)) + (load.amount / fabric_.pool(pool).capacity);
    sent = std::max(sent, until);
  }
  const double delivered = sent + last.footprint.delay;
  return {std::max(now, rounded(delivered)),
          std::max(now, rounded(delivered + last.footprint.reply_delay))};
}

}  // namespace netweave
