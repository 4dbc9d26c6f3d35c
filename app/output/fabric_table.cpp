#include "app/output/fabric_table.hpp"

#include <array>

#include "core/display/readable.hpp"
#include "core/format.hpp"
#include "net/fabric_plan.hpp"

namespace netweave {
namespace {

double value(const Summary& summary, std::string_view key) {
  return summary.number(key).value_or(0);
}

std::string count(const Summary& summary, std::string_view key) {
  return readable_count(value(summary, key));
}

std::string cables(const Summary& summary) {
  std::string text =
      fmt::format("{} copper, {} optical with {} optics", count(summary, "fabric.copper_cables"),
                  count(summary, "fabric.optical_cables"), count(summary, "fabric.optics"));
  if (value(summary, "fabric.circuit_ports") > 0)
    text += fmt::format(", {} ports of circuit switches", count(summary, "fabric.circuit_ports"));
  if (value(summary, "fabric.assumed_cables") > 0) {
    text += fmt::format("; the medium of {} is assumed", count(summary, "fabric.assumed_cables"));
  }
  return text;
}

std::string hops(const Summary& summary) {
  if (!summary.number("fabric.diameter")) return "no path joins two hosts";
  std::string text = fmt::format("diameter {}, mean {:.3f}", count(summary, "fabric.diameter"),
                                 value(summary, "fabric.mean_hops"));
  if (const double share = value(summary, "fabric.connected_share"); share < 1) {
    text += fmt::format(", over the {:.4g}% of pairs that the network joins", 100 * share);
  }
  if (summary.text("fabric.hops_accuracy") != "exact") text += ", from a sample of hosts";
  return text;
}

std::string bisection(const Summary& summary) {
  if (!summary.number("fabric.oversubscription")) return "0";
  return fmt::format("{}{} Gb/s each way, oversubscription {:.3g}:1",
                     summary.text("fabric.bisection_accuracy") == "exact" ? "" : "at most ",
                     value(summary, "fabric.bisection_bps") / kGbps,
                     value(summary, "fabric.oversubscription"));
}

std::string per_gbps(const Summary& summary, std::string_view key) {
  const auto cost = summary.number(key);
  return cost ? fmt::format(", {:.2f} per Gb/s of bisection", *cost) : "";
}

std::string tier_row(const Summary& summary, std::string_view tier) {
  const auto key = [&](std::string_view section, std::string_view name) {
    return fmt::format("{}.tiers.{}.{}", section, tier, name);
  };
  std::string text = count(summary, key("fabric", "switches"));
  if (const auto* chip = std::get_if<std::string>(&summary.at(key("fabric", "chip")))) {
    const bool is_infiniband = summary.text(key("fabric", "technology")) == "infiniband";
    text += fmt::format(" {} ({})", *chip, is_infiniband ? "InfiniBand" : "Ethernet");
  }
  return text + fmt::format(", ports {}, price {}, {} W", count(summary, key("fabric", "ports")),
                            count(summary, key("cost", "switches")),
                            count(summary, key("cost", "power_w")));
}

}  // namespace

std::vector<std::vector<std::string>> fabric_rows(const Summary& summary) {
  std::vector<std::vector<std::string>> rows{
      {"fabric",
       fmt::format("hosts {}, switches {}, switch ports {}, NIC ports {}",
                   count(summary, "fabric.hosts"), count(summary, "fabric.switches"),
                   count(summary, "fabric.switch_ports"), count(summary, "fabric.nic_ports"))},
      {"cables", cables(summary)},
      {"hops", hops(summary)},
      {"bisection", bisection(summary)},
      {"purchase", count(summary, "cost.purchase") + per_gbps(summary, "cost.purchase_per_gbps") +
                       " (built-in prices are illustrative, in US dollars)"},
      {"power", fmt::format("{} W", count(summary, "cost.power_w"))},
      {fmt::format("{:g}-year cost", value(summary, "cost.years")),
       count(summary, "cost.total") + per_gbps(summary, "cost.total_per_gbps")},
  };
  auto place = rows.begin();
  for (const std::string_view tier : kSwitchTiers) {
    if (value(summary, fmt::format("fabric.tiers.{}.switches", tier)) > 0)
      place = rows.insert(place + 1, {fmt::format("{} switches", tier), tier_row(summary, tier)});
  }
  return rows;
}

std::vector<std::vector<std::string>> latency_rows(const Summary& summary) {
  if (!summary.number("latency.hops")) return {};
  std::vector<std::vector<std::string>> rows{
      {"route", fmt::format("{} to {}, hops {}, packet {} B", summary.text("latency.src"),
                            summary.text("latency.dst"), count(summary, "latency.hops"),
                            count(summary, "latency.packet_bytes"))}};
  constexpr auto kParts = std::to_array<std::string_view>({"cable", "serdes", "optics", "fec",
                                                           "encryption", "switching", "scheduling",
                                                           "nics", "serialisation", "total"});
  for (const std::string_view part : kParts) {
    const double time = value(summary, fmt::format("latency.{}_ps", part));
    if (part == "scheduling" && time == 0) continue;
    rows.push_back({std::string(part), fmt::format("{:12.3f} ns", time / kNanosecond)});
  }
  return rows;
}

}  // namespace netweave
