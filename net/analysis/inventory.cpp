#include "net/analysis/inventory.hpp"

#include <numeric>

#include "net/circuits/circuit_table.hpp"
#include "net/links/physical_layer.hpp"
#include "net/topologies/server.hpp"

namespace netweave {
namespace {

Component optics_of(Medium medium) {
  if (medium == Medium::lpo) return Component::lpo;
  return medium == Medium::cpo ? Component::cpo : Component::dsp;
}

void add_cable(const Topology& network, const Link& link, Inventory& inventory) {
  const auto add = [&](Component component, int count) {
    inventory.components[{component, link.spec.rate}] += count;
  };
  const int switch_ends =
      (is_switch(network, link.src) ? 1 : 0) + (is_switch(network, link.dst) ? 1 : 0);
  if (switch_ends > 0) add(Component::switch_port, switch_ends);
  if (switch_ends < 2) add(Component::nic_port, 2 - switch_ends);

  Medium medium = medium_of(link.spec);
  if (medium == Medium::automatic) {
    ++inventory.assumed_cables;
    medium = switch_ends == 2 ? Medium::dsp : Medium::copper;
  }
  if (medium == Medium::copper) {
    add(Component::copper, 1);
  } else {
    add(optics_of(medium), 2);
    ++inventory.optical_cables;
    inventory.fibre_metres += link.spec.makeup.millimetres / 1000.0;
  }
}

// Each optical port has a transceiver, half a circuit's fibre and a port of a circuit switch.
void add_optical_ports(const CircuitTable& circuits, Inventory& inventory) {
  const std::int64_t ports =
      std::reduce(circuits.optical_ports.begin(), circuits.optical_ports.end(), std::int64_t{0});
  inventory.circuit_ports = ports;
  for (const Component each : {Component::switch_port, optics_of(medium_of(circuits.link))})
    inventory.components[{each, circuits.link.rate}] += ports;
  inventory.optical_cables += divide_up(ports, 2);
  inventory.fibre_metres += static_cast<double>(ports) * circuits.link.makeup.millimetres / 2000.0;
}

// Adds the node's ports that have a cable, and returns their rates.
std::vector<Rate> add_ports(const Topology& network, NodeId node, Inventory::Devices& devices) {
  std::vector<Rate> rates;
  for (const Link& link : network.links_from(node)) {
    if (is_cable(network, link) && !is_circuit(network, link)) rates.push_back(link.spec.rate);
  }
  if (const CircuitTable* circuits = network.circuits())
    rates.insert(rates.end(), circuits->optical_ports[node], circuits->link.rate);
  for (const Rate rate : rates) ++devices.ports[rate];
  return rates;
}

void add_switch(const FabricPlan& fabric, NodeId node, Inventory::Devices& tier) {
  const SwitchModel& model = fabric.model_of(node);
  const std::vector<Rate> rates = add_ports(fabric.network(), node, tier);
  ++tier.count;
  if (!model.chip) return;
  Wide used = 0;
  for (const Rate rate : rates) used += model.chip->port_for(rate);
  if (!tier.part) tier.part = model.chip->settings;
  tier.is_infiniband = model.chip->is_infiniband;
  tier.size += model.chip->size_for(used);
}

void add_nics(const FabricPlan& fabric, NodeId node, Inventory::Devices& nics) {
  Rate total = 0;
  for (const Rate rate : add_ports(fabric.network(), node, nics)) total += rate;
  if (total > 0) nics.count += fabric.nic().count_for(total);
  nics.size = static_cast<double>(nics.count);
}

}  // namespace

std::int64_t Inventory::count(Component component) const {
  std::int64_t all = 0;
  for (const auto& [item, number] : components) all += item.first == component ? number : 0;
  return all;
}

Inventory take_inventory(const FabricPlan& fabric) {
  const Topology& network = fabric.network();
  Inventory inventory;
  inventory.nics.part = fabric.nic().settings;
  inventory.hosts = std::ssize(network.hosts());
  for (NodeId node = 0; node < network.nodes().size(); ++node) {
    if (is_switch(network, node)) {
      ++inventory.switches;
      add_switch(fabric, node, inventory.tiers[fabric.tier_of(node)]);
    } else {
      add_nics(fabric, node, inventory.nics);
    }
  }
  for (const Link& link : network.links()) {
    if (link.src < link.dst && is_cable(network, link) && !is_circuit(network, link))
      add_cable(network, link, inventory);
  }
  if (network.circuits() != nullptr) add_optical_ports(*network.circuits(), inventory);
  return inventory;
}

bool is_switch(const Topology& network, NodeId node) {
  const NodeSpec& spec = network.nodes()[node];
  return !spec.is_host && spec.tier != kNicTier && spec.tier != kScaleUpTier;
}

bool is_nic(const Topology& network, NodeId node) { return network.nodes()[node].tier == kNicTier; }

bool is_cable(const Topology& network, const Link& link) {
  const std::uint32_t server = network.nodes()[link.src].server;
  return server == kNoId || server != network.nodes()[link.dst].server;
}

}  // namespace netweave
