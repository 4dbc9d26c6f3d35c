#include "tests/support/random_scenario.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <regex>
#include <set>
#include <vector>

#include "core/error.hpp"
#include "core/format.hpp"
#include "net/topology.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/simulation.hpp"
#include "tests/support/draw.hpp"
#include "tests/support/random_workload.hpp"

namespace netweave::test {
namespace {

// How often a choice is kept that the topology is known to refuse.
constexpr double kMisfits = 0.02;

bool is_among(const std::string& kind, const std::set<std::string>& kinds) {
  return kinds.contains(kind);
}

// Each has at least eight hosts. "server" stands for a server section that fits.
const Patterns& topology_patterns() {
  static const std::string kUplink = "<||, uplink: {rate: 290Gbps, delay: 2.5us}>";
  static const std::string kGlobal =
      ", global_link: <{}|{rate: 50Gbps, delay: 3us}|{rate: 3Tbps, delay: 1ns}>";
  static const std::string kRails =
      "<servers: 5, server: {gpus: 2, $server}<|, radix: 8|, radix: 6, tiers: 3>|"
      "servers: <2|3>, server: {gpus: 4, nics: <1|2|4>, nic_ports: <1|1|2>, $server}|"
      "servers: <1|2>, server: {gpus: 8, $server}>";
  static const std::string kServers = "<|||, server: {gpus: <2|4>, $server}>";
  static const Patterns patterns{
      {"dragonfly", "routers_per_group: 3, hosts_per_router: 1, global_links: 1" + kGlobal},
      {"dragonfly_plus",
       "leaves_per_group: 2, groups: 4<||, server: {gpus: 2, $server}>" + kGlobal},
      {"dual_tor",
       "<servers: 4, server: {gpus: 2, $server}<|, radix: 8>|servers: 3, server: "
       "{gpus: 4, nics: <2|4>, $server}>" +
           kUplink},
      {"fat_tree", "k: 4<|, oversubscription: 2|, core_oversubscription: 2>" + kUplink + kServers},
      {"fat_tree_pods", "k: 4" + kGlobal + kServers},
      {"file", "path: '$inputs/mixed-rates.hpcc.txt'"},
      {"graph",
       "<hosts: 8, switches: [v, w, x, y, z], links: [[host0, v], [host1, v], [host2, w], "
       "[host3, w], [host4, x], [host5, x], [host6, y], [host7, z], [v, w], [w, x], [x, y], "
       "[y, z], [z, v]]|"
       "hosts: [a, b, c, d, e, f, g, h], switches: [x, y, z], links: [[a, x], [b, x], [c, x], "
       "[d, y], [e, y], [f, z], [g, z], [h, z], <[x, y]|{between: [x, y], count: 2}>, "
       "{between: [y, z], rate: <10Gbps|800Gbps>}<|, [a, y]>]>"},
      {"hyperx", "dims: <[4, 3]|[2, 2, 2]>" + kUplink},
      {"leaf_spine", "leaves: <2|3>, hosts_per_leaf: 4, spines: <1|2|3><||, parallel_links: 2>" +
                         kUplink + kServers},
      {"multi_plane", kRails + "<|, planes: 3>"},
      {"optical_pods",
       "servers: <4|6|8>, server: {gpus: 2<|||, nics: 1>, $server}, servers_per_leaf: <1|2>, "
       "servers_per_pod: 2, circuits: <uniform|{dark: <0us|4us|300us>}|{kind: rotation, slot: "
       "40us, dark: 2us}|{dark: 3us, phases: [{}, {at: 5us, parallelism: [tensor]}, {at: 20us}]}>" +
           kUplink},
      {"optical_torus",
       "<cubes: 2, cube: [2, 2]|cubes: 3, cube: [4]|cubes: 2, cube: [3, 2]>, circuits: {dark: "
       "<0us|4us>}" +
           kUplink},
      {"rail", kRails + "<|, oversubscription: 2|, rails: 1>" + kUplink},
      {"rail_only",
       "<servers: 5, server: {gpus: 2, $server}<|, radix: 4>|servers: 3, server: {gpus: 4, "
       "$server}>"},
      {"rotor",
       "racks: <4|5>, hosts_per_rack: 2, uplinks: <2|3>, circuits: <{slot: <25us|60us>, dark: "
       "<0us|3us><|, staggered: true>}|{slot: 30us}|{kind: traffic, dark: 4us}>"
       "<|||, server: {gpus: 2, $server}>"},
      {"star", "hosts: <8|12>" + kServers},
      {"torus", "dims: <[4, 3]|[5], hosts_per_router: 2, parallel_links: 2>" + kUplink},
  };
  return patterns;
}

std::string draw_topology(Draw& draw, const std::string& kind) {
  constexpr std::string_view kServer = "$server";
  std::string keys = draw.fill(
      pattern_for(topology_patterns(), kind) +
      ", link: <{rate: 25Gbps}|{rate: 100Gbps}|{rate: 400Gbps, delay: 300ns}|{rate: 2880Gbps, "
      "delay: 50ns}|{rate: 100Gbps, delay: 2ns}|{rate: 200Gbps, length: 30m, encryption: on}>");
  if (const std::size_t at = keys.find(kServer); at != std::string::npos) {
    keys.replace(at, kServer.size(), "kind: " + draw.kind_of("server"));
  }
  return fmt::format("topology: {{kind: {}, {}}}\n", kind, keys);
}

bool admits(const std::string& topology, const std::string& routing) {
  if (routing == "dimension_order") return is_among(topology, {"torus", "hyperx", "optical_torus"});
  if (routing == "two_hop") return is_among(topology, {"optical_pods", "rotor"});
  if (is_among(routing, {"conga", "conweave"}))
    return is_among(topology, {"fat_tree", "file", "leaf_spine", "rail", "rail_only", "star"});
  if (routing == "pod_adaptive") return topology == "fat_tree_pods";
  return !is_among(routing, {"progressive", "ugal", "valiant"}) ||
         is_among(topology, {"dragonfly", "dragonfly_plus", "fat_tree_pods"});
}

std::string draw_switch(Draw& draw, const std::string& topology, const std::string& flow_control) {
  std::string routing = draw.kind_of("routing");
  while (!admits(topology, routing) && !draw.chance(kMisfits)) routing = draw.kind_of("routing");
  return draw.fill(
      "switch: {flow_control: " + flow_control + ", routing: " + routing +
      ", overflow: <drop|trim><||, latency: 400ns><||, forwarding: cut_through><||, cell: 208B>"
      ", threshold: <dynamic|{alpha: 0.004}|{kind: static, limit: 60KB}|abm>"
      "<||||, programs: [{kind: switch_cnp, keep_mark: <true|false>}]>"
      ", ecn: <{}|off|{kmin: 10KB, kmax: 40KB}|{kmin: 0.2bdp, kmax: 1bdp, at: enqueue}>"
      "<||||, link_retry: 2><||, aggregation: <sharp|switchml|atp>>}\n");
}

// Makes some scenarios that could be a scheduled fabric into one, without the keys that it refuses.
void draw_architecture(std::uint64_t seed, std::string& yaml) {
  static const std::regex kMisfit(
      "kind: (torus|hyperx|dragonfly|fat_tree_pods|optical_|rotor)|flow_control: credit|algorithm: "
      "sharp");
  static const std::regex kRefused(
      R"((switch: .*), routing: \w+(.*?)(, forwarding: cut_through)?(, cell: \w+)?(, threshold.*?))"
      R"((, aggregation: \w+)?\}\n)");
  Draw draw(combine(seed, "architecture"));
  if (!draw.chance(0.3) || std::regex_search(yaml, kMisfit)) return;
  const std::string keys = draw.fill(
      ", architecture: {kind: scheduled<|, speedup: 1.11><|, voqs: leaf><||, credit: <256B|1MB>>"
      "<|||, window: <1B|30KB>><||, cell: 64B, cell_header: 12B><||, unscheduled: <[]|[2, 7]>>"
      "<||, reassembly_timeout: 1ns>}");
  yaml = std::regex_replace(yaml, kRefused, "$1$2$4$5" + keys + "}\n");
}

std::string draw_transport(Draw& draw, const RandomScenario& scenario) {
  std::string keys = "kind: " + draw.kind_of("transport");
  keys += ", cc: " + draw.kind_of("cc");
  keys += ", paths: " + draw.kind_of("paths");
  if (draw.chance(0.4)) {
    const std::string kind = draw.kind_of("recovery");
    keys += ", recovery: " + (kind == "go_back_n" ? "{kind: go_back_n<|, chunk: 8KB>}" : kind);
  }
  // By default a sender takes many seconds to give up, and pauses are refreshed all that time.
  if (scenario.has_stuck_receiver && scenario.has_flow_control) keys += ", retries: 2";
  return draw.fill("{" + keys +
                   ", mtu: <1000B|4096B><||, ack_every: <0|64KB>>, ack_class: <7|data>}");
}

// A link to a switch that no server holds.
Link draw_cable(Draw& draw, const Topology& topology) {
  std::vector<Link> links;
  const auto nodes = topology.nodes();
  std::ranges::copy_if(topology.links(), std::back_inserter(links), [&](const Link& link) {
    return !topology.is_host(link.dst) && nodes[link.dst].server == kNoId;
  });
  return links[draw.below(links.size())];
}

std::string ends_of(const Link& link, const Topology& topology) {
  return fmt::format("[{}, {}]", topology.name(link.src), topology.name(link.dst));
}

// {0} is a link and {1} another.
const Patterns& fault_patterns() {
  static const std::string kLink = "link: <{0}|{0}, direction: forward|random, count: 2>";
  static const Patterns patterns{
      {"bit_errors", "link: <all|{0}>, bit_error_rate: 1e-7"},
      {"degrade", kLink + ", rate: <1Gbps|20Gbps>"},
      {"link_down", kLink},
      {"link_flap", kLink + ", down: <1us|15us>, up: 10us, flaps: 2"},
      {"loss", "link: <all, probability: 0.003|{0}, probability: 0.05>"},
      {"optical_port_down", "switch: all"},
      {"slow_gpu", "host: <random|all>, factor: 3"},
      {"slow_nic", "host: random, rate: <1Gbps|20Gbps>"},
      {"slow_receiver", "host: random, count: 2, rate: <0|1Gbps|20Gbps><|, buffer: 20KB>"},
      {"swapped_cables", "link: {0}, with: {1}"},
      {"switch_down", "switch: random"},
  };
  return patterns;
}

std::string draw_fault(Draw& draw, const Topology& topology, RandomScenario& scenario) {
  std::string kind = draw.kind_of("fault");
  while (kind == (topology.circuits() != nullptr ? "swapped_cables" : "optical_port_down") &&
         !draw.chance(kMisfits))
    kind = draw.kind_of("fault");
  const Link one = draw_cable(draw, topology);
  Link other = draw_cable(draw, topology);
  while ((other.dst == one.dst || other.dst == one.src || other.src == one.dst) &&
         !draw.chance(kMisfits)) {
    other = draw_cable(draw, topology);
  }
  std::string keys = draw.fill(fmt::format(fmt::runtime(pattern_for(fault_patterns(), kind)),
                                           ends_of(one, topology), ends_of(other, topology)));
  const bool takes_down =
      is_among(kind, {"link_down", "link_flap", "switch_down", "optical_port_down"});
  scenario.loses_packets |= takes_down || is_among(kind, {"loss", "bit_errors"});
  scenario.leaves_its_routes |= takes_down || kind == "swapped_cables";
  if (kind != "swapped_cables") keys += draw.fill("<|, at: <1us|10us|25us><|, within: 5us>>");
  if (!is_among(kind, {"swapped_cables", "link_flap"})) {
    const bool ends = draw.chance(0.6);
    if (ends) keys += draw.fill(", until: <30us|200us>");
    scenario.has_stuck_receiver |= !ends && keys.find("rate: 0") != std::string::npos;
  }
  return fmt::format("{{kind: {}, {}}}", kind, keys);
}

}  // namespace

RandomScenario random_scenario(std::uint64_t seed) {
  Draw draw(seed);
  const std::string kind = draw.kind_of("topology");
  std::string flow_control = draw.kind_of("flow_control");
  const bool has_watchdog = flow_control == "pfc" && draw.chance(0.1);
  if (has_watchdog) flow_control = "{watchdog: {detect: 20us, restore: 20us}}";
  RandomScenario scenario{.yaml = draw_topology(draw, kind),
                          .has_flow_control = flow_control != "none",
                          .loses_packets = has_watchdog};
  std::string& yaml = scenario.yaml;
  yaml += fmt::format("seed: {}\n", seed);
  const std::string bare = yaml + "workloads: [{kind: permutation, size: 1B}]\n";
  std::optional<Simulation> built;
  try {
    built.emplace(parse_scenario(bare, {"switch.flow_control=none"}));
  } catch (const InputError&) {
    return {.yaml = bare};
  }
  const Topology& topology = built->topology();

  yaml += draw_switch(draw, kind, flow_control);
  if (draw.chance(0.55)) {
    yaml += "faults:\n  - " + draw_fault(draw, topology, scenario) + "\n";
    if (draw.chance(0.3)) yaml += "  - " + draw_fault(draw, topology, scenario) + "\n";
    yaml += draw.fill("reconvergence: <{}|{local: 2us, global: 20us}|{local: 0us, global: 0us}>\n");
  }
  yaml += "transport: " + draw_transport(draw, scenario) + "\nworkloads:\n";
  yaml += "  - {" + random_workload(draw, topology.hosts(), true) + "}\n";
  if (draw.chance(0.6)) {
    const std::string second = random_workload(draw, topology.hosts(), false);
    // The later of two workloads may take the other's cubes.
    if (kind == "optical_torus" && (yaml + second).find("start: 7us") != std::string::npos)
      scenario.loses_packets = scenario.leaves_its_routes = true;
    yaml += "  - {" + second;
    // The virtual channels of a direct network seldom leave room for a second lossless class.
    const bool is_direct =
        is_among(kind, {"torus", "hyperx", "dragonfly", "dragonfly_plus", "fat_tree_pods"}) ||
        topology.circuits() != nullptr;
    if (draw.chance(is_direct && scenario.has_flow_control ? 0.1 : 0.5)) yaml += ", class: 2";
    if (draw.chance(0.2)) yaml += ", transport: " + draw_transport(draw, scenario);
    yaml += "}\n";
  }
  draw_architecture(seed, yaml);
  return scenario;
}

RandomScenario with_trees(RandomScenario scenario, std::uint64_t seed) {
  Draw draw(combine(seed, "trees"));
  std::string& yaml = scenario.yaml;
  if (yaml.find("\nswitch: {") == std::string::npos) return scenario;
  yaml = std::regex_replace(yaml, std::regex(R"(, aggregation: \w+)"), "");
  yaml = std::regex_replace(
      yaml, std::regex(R"(\nswitch: \{)"),
      draw.fill("\nswitch: {aggregation: <atp|{kind: atp, slots: 12, payload: 1000B}|{kind: atp, "
                "slots: 400, window: 8}|sharp|switchml>, "));
  for (int job = 0; job < 2; ++job) {
    yaml += draw.fill(
        "  - {kind: collective, op: <all_reduce|all_reduce|reduce_scatter|all_gather>, size: "
        "<1KB|80KB>, algorithm: sharp, iterations: 3, hosts: <[0, 1, 2, 3, 4, 5, 6, 7]|[0, 2, 4, "
        "6]|[1, 3, 7]>}\n");
  }
  if (yaml.find("\nfaults:") != std::string::npos) return scenario;
  scenario.loses_packets = scenario.leaves_its_routes = true;
  yaml.insert(
      yaml.find("\nworkloads:"),
      draw.fill("\nfaults: [{kind: link_down, link: random, count: 3, at: <20us|40us><|, "
                "until: 50us|, until: 300us>}]\nreconvergence: {local: 2us, global: 20us}"));
  return scenario;
}

Seeds random_scenario_seeds(std::uint64_t sample) {
  const char* asked = std::getenv("NETWEAVE_RANDOM_SCENARIOS");  // NOLINT(concurrency-mt-unsafe)
  const std::string text = asked == nullptr ? std::to_string(sample) : asked;
  const std::size_t at = text.find('@');
  const std::uint64_t first = at == std::string::npos ? 0 : std::stoull(text.substr(at + 1));
  return {first, first + std::stoull(text)};
}

}  // namespace netweave::test
