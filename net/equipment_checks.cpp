#include "net/equipment_checks.hpp"

#include <set>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "net/circuits/circuit_table.hpp"

namespace netweave {
namespace {

// Says why the switch cannot be built on the chip; empty if it can.
std::string misfit(const Topology& network, NodeId node, const Chip& chip) {
  Wide used = 0;
  const std::vector<Rate> rates = physical_ports(network, node);
  for (const Rate rate : rates) {
    if (!chip.ports.empty() && rate > chip.ports.back()) {
      return fmt::format("{} has a link of {}, and the fastest port of a {} has {}",
                         network.name(node), format_rate(rate), chip.name,
                         format_rate(chip.ports.back()));
    }
    used += chip.port_for(rate);
  }
  if (used <= chip.capacity) return {};
  return fmt::format("the {} ports of {} take {:g} Tb/s, and a {} has {:g}", rates.size(),
                     network.name(node), static_cast<double>(used) / 1e12, chip.name,
                     static_cast<double>(chip.capacity) / 1e12);
}

// A user who changes a preset's topology has not chosen its chip, so that is no error.
void check_chips(const FabricPlan& fabric) {
  std::set<std::string_view> reported;
  for (NodeId node = 0; node < fabric.network().nodes().size(); ++node) {
    const SwitchModel& model = fabric.model_of(node);
    const std::string_view tier = fabric.tier_of(node);
    if (tier.empty() || !model.chip || model.chip->has_any_size) continue;
    const std::string reason = misfit(fabric.network(), node, *model.chip);
    if (reason.empty() || !reported.insert(tier).second) continue;
    if (model.chip->settings.raw("kind").where.is_users())
      model.settings.fail("chip", reason + "; use a larger chip, or set its any_size");
    model.settings.warn("chip", reason + ", so it is scaled up");
  }
}

void check_pcie(const FabricPlan& fabric, const Settings& topology) {
  const NicSpec& nic = fabric.nic();
  if (!nic.pcie_rate) return;
  for (const HostId host : fabric.topology().hosts()) {
    const std::optional<Rate> limit = fabric.pcie_limit(host);
    if (!limit) continue;
    const Rate ports = fabric.line_rate(host, true);
    const bool is_gpus = nic.pcie_limit(ports, std::nullopt) != limit;
    const Settings section = is_gpus ? topology.section("server") : nic.settings;
    const std::string message =
        fmt::format("PCIe holds {} to {}, and its links have {}", fabric.topology().name(host),
                    format_rate(*limit), format_rate(ports));
    section.note("pcie_rate", format_rate(*limit) + " for a host");
    if (nic.crossings == 1 && !section.raw("pcie_rate").where.is_users())
      section.warn("pcie_rate", message);
    return;
  }
}

}  // namespace

void check_equipment(const FabricPlan& fabric, const Settings& topology) {
  check_chips(fabric);
  check_pcie(fabric, topology);
}

}  // namespace netweave
