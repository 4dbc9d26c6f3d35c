#include "sim/forecast/long_run.hpp"

#include <algorithm>
#include <unordered_map>

#include "collectives/payloads.hpp"
#include "sim/forecast/prospect.hpp"
#include "sim/forecast/run_rates.hpp"

namespace netweave {
namespace {

constexpr int kSampledDemands = 32;
constexpr int kSampledPayloads = 8;
// A GPU's link to its NIC at each end, which a route in the network leaves out.
constexpr int kHopsInServers = 2;

// Calls take their estimates, and a host sends its messages one after another.
class IdlePace final : public Pace {
 public:
  explicit IdlePace(const World& world) : world_(world) {}

  [[nodiscard]] Time call(const Recipe& recipe) const override { return recipe.estimate; }
  Passage message(ConnectionId connection, Bytes bytes, Time now) override {
    const HostId host = world_.traffic.table().connections[connection].src;
    Time& until = busy_until_[host];
    const double end = static_cast<double>(std::max(until, now)) +
                       time_at_host(world_, host, static_cast<double>(bytes));
    until = std::max<Time>(now, std::llround(std::min(end, static_cast<double>(kForever))));
    return {until, until};
  }

 private:
  const World& world_;
  std::unordered_map<HostId, Time> busy_until_;
};

// The mean of `value` over the items' bytes, from samples that are spread evenly over those bytes.
template <class Item, class Size, class Value>
double sampled_mean(const std::vector<Item>& items, int samples, Size bytes_of, Value value) {
  double all = 0;
  for (const Item& item : items) all += bytes_of(item);
  if (all == 0) return 0;
  double passed = 0;
  double taken = 0;
  double sum = 0;
  for (const Item& item : items) {
    passed += bytes_of(item);
    const double due = std::round(passed / all * samples);
    if (due > taken) sum += (due - std::exchange(taken, due)) * value(item);
  }
  return sum / samples;
}

double hops_of_a_byte(const World& world, const Payload& payload) {
  const ConnectionTable& table = world.traffic.table();
  const Connection& connection = table.connections[payload.connection];
  if (connection.src == connection.dst || payload.bytes == 0) return 0;
  // What goes up into a tree comes down about once.
  const std::size_t links =
      connection.is_of_tree() ? 2 : world.plan.best_hops(connection.src, connection.dst).size();
  const Bytes packets = divide_up(payload.framed(), table.profile_of(connection).facts.mtu);
  return static_cast<double>(links) * static_cast<double>(packets) /
         static_cast<double>(payload.bytes);
}

double sampled_hops(const World& world, const std::vector<Demand>& demands) {
  const auto of_payload = [&](const Payload& payload) { return hops_of_a_byte(world, payload); };
  const auto of_demand = [&](const Demand& demand) {
    if (demand.recipe == nullptr) return of_payload({demand.connection, demand.bytes});
    return sampled_mean(
        payloads_of(*demand.group, *demand.recipe).value_or(std::vector<Payload>()),
        kSampledPayloads, [](const Payload& each) { return static_cast<double>(each.bytes); },
        of_payload);
  };
  double bytes = 0;
  for (const Demand& demand : demands) bytes += demand.all_bytes();
  return bytes * sampled_mean(demands, kSampledDemands, std::mem_fn(&Demand::all_bytes), of_demand);
}

// Either all bytes take the longest route in the smallest full packets, with as many bytes of flags
// again, or all links are full until the run stops.
double most_hops(const World& world) {
  Bytes mtu = kForever;
  for (const TransportProfile* profile : world.traffic.table().profiles) {
    if (profile != nullptr) mtu = std::min(mtu, profile->facts.mtu);
  }
  double bytes = 0;
  for (const WorkloadEntry& entry : world.workloads)
    bytes += 2 * static_cast<double>(entry.workload->total_bytes());
  bytes *= world.plan.most_hops() + kHopsInServers;
  if (const Time stop = stop_time_of(world.scenario); stop != kForever) {
    double rates = 0;
    for (const Link& link : world.plan.topology().links())
      rates += static_cast<double>(link.spec.rate);
    bytes = std::min(bytes, bytes_in(static_cast<double>(stop), rates));
  }
  return bytes / static_cast<double>(mtu);
}

}  // namespace

std::optional<double> seconds_of_long_run(const Simulation& simulation, double least) {
  const World& world = simulation.world();
  if (simulation.uses_flows() || most_hops(world) * run_rates::kHop <= least) return std::nullopt;
  const bool stops = stop_time_of(world.scenario) != kForever;
  double seconds = 0;
  for (std::uint32_t position = 0; position < world.workloads.size(); ++position) {
    const Prospect prospect(world, position);
    IdlePace pace(world);
    const double share =
        stops ? prospect.share_before_stop(world.workloads[position].workload->rehearse(pace)) : 1;
    seconds += share * sampled_hops(world, prospect.outlook().demands) * run_rates::kHop;
  }
  return seconds > least ? std::optional(seconds) : std::nullopt;
}

}  // namespace netweave
