#include <algorithm>

#include "core/format.hpp"
#include "net/circuits/circuit_table.hpp"
#include "net/faults/fault.hpp"

namespace netweave {
namespace {

void make_optical_port_down(const Settings& settings, FaultSite& site) {
  const Topology& topology = site.topology();
  const CircuitTable* table = topology.circuits();
  if (table == nullptr) settings.fail("kind", "needs a topology with circuits");
  const std::int64_t port = settings.integer("port");
  std::vector<bool> is_chosen(topology.nodes().size());
  bool has_optical_ports = false;
  for (const NodeId node : site.switches()) {
    is_chosen[node] = true;
    has_optical_ports |= table->optical_ports[node] > 0;
  }
  FaultSite::Directions links;
  for (const CircuitCable& cable : table->cables) {
    const auto is_down = [&](const CircuitCable::End& end) {
      return is_chosen[end.node] && end.optical_port == port;
    };
    if (!is_down(cable.one) && !is_down(cable.other)) continue;
    for (const CircuitCable::End& end : {cable.one, cable.other})
      links.push_back(topology.link_id(end.node, end.port));
  }
  if (links.empty()) {
    settings.warn("", has_optical_ports
                          ? fmt::format("has no effect, as no circuit uses optical port {}", port)
                          : "has no effect, as that switch has no optical ports");
  }
  site.add(links, {.effect = LinkFault::Effect::down}, site.period());
}

const Registration<FaultMaker> optical_port_down{
    {.category = "fault",
     .kind = "optical_port_down",
     .help = "Every circuit through one optical port is down, whatever it is joined to. With all "
             "switches, that is a whole rotor switch.",
     .parameters = FaultSite::switch_keys(
         {{"port", Type::integer, "0",
           "From 0; on a torus, the lower and then the upper face of each dimension", "0.."}})},
    make_optical_port_down};

}  // namespace
}  // namespace netweave
