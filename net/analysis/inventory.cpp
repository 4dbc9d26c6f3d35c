#include "net/analysis/inventory.hpp"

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

}  // namespace

std::int64_t Inventory::count(Component component) const {
  std::int64_t all = 0;
  for (const auto& [item, number] : components) all += item.first == component ? number : 0;
  return all;
}

Inventory take_inventory(const Topology& network) {
  Inventory inventory;
  inventory.hosts = std::ssize(network.hosts());
  for (NodeId node = 0; node < network.nodes().size(); ++node) {
    if (is_switch(network, node)) ++inventory.switches;
  }
  for (const Link& link : network.links()) {
    if (link.src < link.dst && is_cable(network, link)) add_cable(network, link, inventory);
  }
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
