#include "net/circuits/optical_core.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/format.hpp"
#include "core/io/yaml.hpp"
#include "core/quantity.hpp"
#include "net/circuits/apportionment.hpp"
#include "net/circuits/port_assignment.hpp"
#include "net/circuits/traffic_phases.hpp"
#include "net/links/physical_layer.hpp"

namespace netweave {
namespace {

const SectionRegistration circuits_section{{
    .name = "circuits",
    .help = "How optical circuit switches join the blocks of a topology, which are its pods, racks "
            "or cubes.",
    .parameters =
        {
            {"dark", Type::time, "10ms", "How long a circuit that has been set carries nothing",
             "0..1000s"},
            {"link", Type::section, "{}",
             "A circuit from end to end; what it leaves out is as between other switches",
             "uplink"},
            {"phases", Type::section, "[]",
             "When they are set; by default, whenever a workload starts", "circuit_phase", true},
        },
}};

LinkSpec read_circuit_link(const Settings& circuits, const LinkSpec& base) {
  const Settings link = circuits.section("link");
  if (link.has("medium") && link.text("medium") == "copper")
    link.fail("medium", "a circuit needs optics");
  if (medium_of(describe_link(link.unrecorded(), base)) != Medium::copper)
    return read_uplink(circuits, "link", base);
  link.note("medium", "dsp");
  return describe_link(link.changed(parse_yaml("{medium: dsp}", link.config().where, false)), base);
}

// It joins all blocks, so that any workload can be set up.
CircuitSchedule draft_schedule(const CircuitSite& site) {
  if (site.cube.empty()) {
    Apportionment ports(site.blocks, std::max(site.ports, 2U));
    ports.fill_evenly();
    return {{{0, ports.circuits()}}};
  }
  CircuitSetting setting;
  const auto dimensions = static_cast<double>(site.cube.size());
  for (std::uint32_t dimension = 0; dimension < site.cube.size(); ++dimension) {
    const auto stride = static_cast<std::uint32_t>(std::pow(site.blocks, dimension / dimensions));
    for (std::uint32_t cube = 0; cube < site.blocks; ++cube)
      setting.circuits.push_back({cube, (cube + stride) % site.blocks, dimension});
  }
  return {{setting}};
}

void describe_blocks(const Blueprint& plan, const OpticalCore& core, CircuitTable& table) {
  table.block_of = core.block_of;
  table.first_host.assign(core.site.blocks, kNoId);
  for (NodeId node = 0; node < core.block_of.size(); ++node) {
    if (!plan.nodes[node].is_host) continue;
    HostId& first = table.first_host[core.block_of[node]];
    first = std::min(first, node);
  }
  table.optical_ports.resize(plan.nodes.size());
  for (std::uint32_t block = 0; block < core.site.blocks; ++block) {
    for (std::uint32_t port = 0; port < core.site.ports; ++port) {
      for (const NodeId node : core.switches_at(block, port)) ++table.optical_ports[node];
    }
  }
}

void lay_cables(Blueprint& plan, const OpticalCore& core, std::span<const PlacedCircuit> circuits,
                CircuitTable& table) {
  const auto fibres = static_cast<double>(core.switches_at(0, 0).size());
  check_fabric_size(
      table.settings, static_cast<double>(plan.nodes.size()),
      static_cast<double>(plan.cables.size()) + (fibres * static_cast<double>(circuits.size())));
  std::vector<std::int64_t> ports(plan.nodes.size());
  for (const Cable& cable : plan.cables) {
    ++ports[cable.one];
    ++ports[cable.other];
  }
  table.cables_at.resize(plan.nodes.size());
  const auto end_at = [&](NodeId node, std::uint32_t optical_port) {
    check_port_count(plan.nodes[node].name, ports[node] + 1);
    table.cables_at[node].push_back(static_cast<std::uint32_t>(table.cables.size()));
    return CircuitCable::End{node, optical_port, static_cast<PortId>(ports[node]++)};
  };
  for (const auto& [one, other, spans] : circuits) {
    const std::vector<NodeId> near = core.switches_at(one.block, one.port);
    const std::vector<NodeId> far = core.switches_at(other.block, other.port);
    for (std::size_t fibre = 0; fibre < near.size(); ++fibre) {
      CircuitCable cable{end_at(near[fibre], one.port), end_at(far[fibre], other.port), spans};
      table.cables.push_back(std::move(cable));
      plan.connect(near[fibre], far[fibre], table.link);
    }
  }
}

void list_changes(std::span<const PlacedCircuit> circuits, CircuitTable& table) {
  std::set<Time> changes;
  for (const PlacedCircuit& circuit : circuits) {
    for (const auto& [set, lit, until] : circuit.spans) {
      changes.insert({set, std::min(lit, until), until});
      if (table.period == 0 || until - lit > table.link.delay) continue;
      table.settings.fail(
          "dark", fmt::format("with a circuit's delay of {}, leaves nothing of a slot of {}",
                              format_time(table.link.delay), format_time(until - set)));
    }
  }
  changes.erase(0);
  changes.erase(kForever);
  if (changes.empty()) table.period = 0;
  if (table.period == 0) table.changes.assign(changes.begin(), changes.end());
}

// As "0-1 x6, 2-3 x6 at 5ms".
void note_settings(const Settings& circuits, const CircuitSchedule& schedule) {
  constexpr std::size_t kMostPairs = 28;
  for (const CircuitSetting& setting : schedule.settings) {
    std::map<std::pair<std::uint32_t, std::uint32_t>, int> counts;
    for (const Circuit& circuit : setting.circuits)
      ++counts[std::minmax(circuit.one, circuit.other)];
    if (counts.empty() || counts.size() > kMostPairs) continue;
    std::string text;
    for (const auto& [pair, count] : counts)
      text += fmt::format("{}-{} x{} ", pair.first, pair.second, count);
    circuits.note("between_blocks", text + "from " + format_time(setting.at));
  }
}

void draw_circuits(Blueprint& plan, const Settings& circuits, const OpticalCore& core,
                   const LinkSpec& link, const ExpectedTraffic& traffic) {
  CircuitSite site = core.site;
  site.dark = circuits.time("dark");
  std::map<std::string, Time> assumed_ends;
  site.phases = [&] {
    std::vector<TrafficPhase> phases =
        traffic_phases(circuits, traffic, core.block_of, site.blocks);
    for (const TrafficPhase& phase : phases) {
      for (const std::string& name : phase.ended) assumed_ends[name] = phase.at;
    }
    return phases;
  };
  circuits.if_unread("phases", fmt::format("'{}' does not follow the traffic", circuits.kind()));
  const CircuitSchedule schedule =
      traffic ? circuits.make<CircuitsMaker>(std::as_const(site)) : draft_schedule(site);
  if (!traffic) site.ports = std::max(site.ports, 2U);
  const std::vector<PlacedCircuit> placed = assign_ports(circuits, site, schedule);
  if (schedule.period == 0 && site.cube.empty()) note_settings(circuits, schedule);

  const auto table =
      std::make_shared<CircuitTable>(CircuitTable{circuits, link, site.dark, schedule.period});
  list_changes(placed, *table);
  table->assumed_ends = std::move(assumed_ends);
  if (traffic && table->period == 0 && table->changes.empty())
    circuits.ignore("dark", "the circuits never change");
  describe_blocks(plan, core, *table);
  lay_cables(plan, core, placed, *table);
  plan.circuits = table;
}

}  // namespace

Parameter circuits_key(std::string_view fallback) {
  return {"circuits", Type::section, fallback, "The choice of circuits", "circuits"};
}

void add_optical_core(Blueprint& plan, const Settings& topology, OpticalCore core,
                      const LinkSpec& base) {
  const Settings circuits = topology.section("circuits");
  plan.draw_circuits = [circuits, core = std::move(core), link = read_circuit_link(circuits, base)](
                           Blueprint& whole, const ExpectedTraffic& traffic) {
    draw_circuits(whole, circuits, core, link, traffic);
  };
}

}  // namespace netweave
