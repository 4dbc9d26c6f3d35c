#include "sim/summary/fabric_summary.hpp"

#include "core/format.hpp"

namespace netweave {
namespace {

Summary::Value value_if(bool is_known, Summary::Value value) {
  return is_known ? std::move(value) : Summary::Value();
}

Summary::Value ratio(double amount, double divisor) {
  return divisor > 0 ? amount / divisor : Summary::Value();
}

// Every run has the keys of all tiers, so that the columns of a sweep are the same.
void add_tier(std::string_view name, const FabricFacts& facts, Summary& summary) {
  const auto found = facts.inventory.tiers.find(name);
  const bool exists = found != facts.inventory.tiers.end();
  const Inventory::Devices tier = exists ? found->second : Inventory::Devices{};
  const FabricCost::Share cost = exists ? facts.cost.tiers.at(name) : FabricCost::Share{};
  std::int64_t ports = 0;
  for (const auto& [rate, count] : tier.ports) ports += count;
  const auto add = [&](std::string_view section, std::string_view key, Unit unit,
                       std::string_view help, Summary::Value value) {
    summary.add(fmt::format("{}.tiers.{}.{}", section, name, key), unit, help, std::move(value));
  };
  add("fabric", "switches", Unit::none, "Switches of this tier", tier.count);
  add("fabric", "ports", Unit::none, "Their ports that have a cable", ports);
  add("fabric", "chip", Unit::none, "The part that they are built on",
      tier.part ? Summary::Value(tier.part->kind()) : Summary::Value());
  add("fabric", "technology", Unit::none, "Whether that part is ethernet or infiniband",
      value_if(tier.part.has_value(), tier.is_infiniband ? "infiniband" : "ethernet"));
  add("cost", "switches", Unit::none, "Price of this tier's switches", cost.price);
  add("cost", "power_w", Unit::watts, "Power that they draw, without optics", cost.watts);
}

}  // namespace

void add_fabric_facts(const FabricFacts& facts, Summary& summary) {
  const auto& [inventory, distances, bisection, cost] = facts;
  const std::int64_t copper = inventory.count(Component::copper);
  const bool has_paths = distances.diameter > 0;
  const double gbps = bisection.rate / kGbps;
  using enum Unit;
  summary.add("fabric.hosts", none, "Hosts", inventory.hosts);
  summary.add("fabric.switches", none, "Switches; a NIC that GPUs share is none",
              inventory.switches);
  summary.add("fabric.switch_ports", none, "Switch ports that have a cable",
              inventory.count(Component::switch_port));
  summary.add("fabric.nics", none, "NICs that have a cable", inventory.nics.count);
  summary.add("fabric.nic_ports", none, "NIC ports that have a cable",
              inventory.count(Component::nic_port));
  summary.add("fabric.cables", none, "Cables", copper + inventory.optical_cables);
  summary.add("fabric.copper_cables", none, "Copper cables", copper);
  summary.add("fabric.optical_cables", none, "Optical cables", inventory.optical_cables);
  summary.add(
      "fabric.assumed_cables", none,
      "Cables with no medium or length, taken as copper to a host and as optics between switches",
      inventory.assumed_cables);
  summary.add("fabric.optics", none, "Transceivers, two for each optical cable",
              2 * inventory.optical_cables);
  summary.add("fabric.circuit_ports", none, "Ports of optical circuit switches",
              inventory.circuit_ports);
  summary.add("fabric.diameter", none, "The most links on a shortest path between two hosts",
              value_if(has_paths, std::int64_t{distances.diameter}));
  summary.add("fabric.mean_hops", none, "The mean links on a shortest path between two hosts",
              value_if(has_paths, distances.mean_hops));
  summary.add("fabric.connected_share", none, "The share of host pairs that the network joins",
              value_if(inventory.hosts > 1, distances.connected_share));
  summary.add("fabric.hops_accuracy", none, "Whether the hops are exact or sampled",
              distances.is_sampled ? "sampled" : "exact");
  summary.add("fabric.bisection_bps", bits_per_second,
              "Capacity in one direction between two halves of the hosts", bisection.rate);
  summary.add("fabric.bisection_accuracy", none, "Whether the bisection is exact or an upper_bound",
              bisection.is_exact ? "exact" : "upper_bound");
  summary.add("fabric.oversubscription", none,
              "1 where the network carries all that the NICs can send",
              value_if(gbps > 0, bisection.oversubscription));
  summary.add("cost.switches", none, "Price of the switches, in the price list's currency",
              cost.switches);
  summary.add("cost.nics", none, "Price of the NICs", cost.nics);
  summary.add("cost.cables", none, "Price of the cables", cost.cables);
  summary.add("cost.optics", none, "Price of the transceivers", cost.optics);
  summary.add("cost.circuit_switches", none, "Price of the optical circuit switches",
              cost.circuit_switches);
  summary.add("cost.purchase", none, "The sum of those prices", cost.purchase());
  summary.add("cost.power_w", watts, "Power that the equipment draws, without cooling", cost.watts);
  summary.add("cost.years", years, "The span for which energy and maintenance are counted",
              cost.years);
  summary.add("cost.energy", none, "Cost of that power, times the PUE, over those years",
              cost.energy);
  summary.add("cost.maintenance", none, "Cost of maintenance over those years", cost.maintenance);
  summary.add("cost.total", none, "Purchase, energy and maintenance together", cost.total());
  summary.add("cost.purchase_per_gbps", none, "Purchase for each Gb/s of bisection",
              ratio(cost.purchase(), gbps));
  summary.add("cost.total_per_gbps", none, "Total cost for each Gb/s of bisection",
              ratio(cost.total(), gbps));
  for (const std::string_view tier : kSwitchTiers) add_tier(tier, facts, summary);
}

void add_latency_budget(const LatencyBudget& budget, Summary& summary) {
  const auto routed = [&](Summary::Value value) {
    return value_if(budget.hops > 0, std::move(value));
  };
  using enum Unit;
  summary.add("latency.src", none, "The host where the longest route begins", routed(budget.src));
  summary.add("latency.dst", none, "The host where the longest route ends", routed(budget.dst));
  summary.add("latency.hops", none, "Links on the longest route",
              routed(std::int64_t{budget.hops}));
  summary.add("latency.packet_bytes", bytes, "The largest packet that the workloads send",
              budget.packet);
  summary.add("latency.cable_ps", picoseconds,
              "That packet's time in the cables of the longest route", routed(budget.links.cable));
  summary.add("latency.serdes_ps", picoseconds, "That packet's time in SerDes",
              routed(budget.links.serdes));
  summary.add("latency.optics_ps", picoseconds, "That packet's time in transceivers",
              routed(budget.links.optics));
  summary.add("latency.fec_ps", picoseconds, "That packet's time in forward error correction",
              routed(budget.links.fec));
  summary.add("latency.encryption_ps", picoseconds, "That packet's time in link encryption",
              routed(budget.links.encryption));
  summary.add("latency.switching_ps", picoseconds, "That packet's time in the switches' pipelines",
              routed(budget.switching));
  summary.add("latency.scheduling_ps", picoseconds,
              "That packet's wait for a scheduled fabric's credit, or on average for a rotor",
              routed(budget.scheduling));
  summary.add("latency.nics_ps", picoseconds,
              "That packet's time between memory and wire, at both ends", routed(budget.nics));
  summary.add("latency.serialisation_ps", picoseconds, "That packet's time being put on the links",
              routed(budget.serialisation));
  summary.add("latency.total_ps", picoseconds, "That packet's whole time on the idle route",
              routed(budget.total()));
}

}  // namespace netweave
