#include "tests/support/random_scenario.hpp"

#include <algorithm>
#include <cstdlib>
#include <initializer_list>

#include "core/format.hpp"
#include "core/random.hpp"
#include "core/registry.hpp"

namespace netweave::test {
namespace {

class Draw {
 public:
  explicit Draw(std::uint64_t seed) : random_(seed, 0, "scenario") {}

  std::string one_of(std::initializer_list<const char*> choices) {
    return *(choices.begin() + random_.below(static_cast<std::uint32_t>(choices.size())));
  }
  std::string kind_of(std::string_view category, std::initializer_list<std::string_view> but = {}) {
    auto models = registry::models(category);
    std::erase_if(models,
                  [&](const Model* model) { return std::ranges::count(but, model->kind) > 0; });
    return std::string(models[random_.below(static_cast<std::uint32_t>(models.size()))]->kind);
  }
  // One line of YAML.
  std::string key(const std::string& name, std::initializer_list<const char*> choices) {
    return name + ": " + one_of(choices) + "\n";
  }

 private:
  Random random_;
};

struct Network {
  std::string topology;
  std::string routing;
  const char* second_class = "2";
};

Network draw_clos(Draw& draw) {
  return {draw.one_of({"  kind: star\n  hosts: 9\n", "  kind: fat_tree\n  k: 4\n",
                       "  kind: fat_tree\n  k: 4\n  oversubscription: 2\n",
                       "  kind: leaf_spine\n  leaves: 3\n  hosts_per_leaf: 3\n  spines: 2\n",
                       ("  kind: leaf_spine\n  leaves: 2\n  hosts_per_leaf: 5\n  spines: 2\n"
                        "  uplink: {rate: 290Gbps, delay: 2.5us}\n"),
                       "  kind: rail\n  servers: 5\n  server: {gpus: 2}\n  radix: 8\n",
                       "  kind: rail_only\n  servers: 3\n  server: {gpus: 4}\n",
                       "  kind: multi_plane\n  servers: 3\n  server: {gpus: 4, nics: 2}\n"}),
          draw.kind_of("routing",
                       {"dimension_order", "pod_adaptive", "progressive", "ugal", "valiant"})};
}

Network draw_grid(Draw& draw) {
  return {draw.one_of({"  kind: torus\n  dims: [4, 3]\n",
                       "  kind: torus\n  dims: [5]\n  hosts_per_router: 2\n  parallel_links: 2\n",
                       "  kind: hyperx\n  dims: [4, 3]\n  uplink: {rate: 290Gbps}\n"}),
          draw.kind_of("routing", {"pod_adaptive", "progressive", "ugal", "valiant"}), "3"};
}

Network draw_groups(Draw& draw) {
  if (draw.one_of({"pods", "", ""}) == "pods") {
    return {"  kind: fat_tree_pods\n  k: 4\n", draw.kind_of("routing", {"dimension_order"})};
  }
  return {draw.one_of({"  kind: dragonfly\n  routers_per_group: 3\n  hosts_per_router: 1\n",
                       "  kind: dragonfly_plus\n  leaves_per_group: 2\n  groups: 4\n"}) +
              draw.key("  global_link",
                       {"{}", "{rate: 50Gbps, delay: 3us}", "{rate: 3Tbps, delay: 1ns}"}),
          draw.kind_of("routing", {"dimension_order", "pod_adaptive"}), "3"};
}

// A second lossless class is drawn only where the virtual channels leave room for it.
Network draw_network(Draw& draw) {
  const std::string family = draw.one_of({"clos", "clos", "clos", "grid", "groups"});
  if (family == "grid") return draw_grid(draw);
  return family == "groups" ? draw_groups(draw) : draw_clos(draw);
}

}  // namespace

RandomScenario random_scenario(std::uint64_t seed) {
  Draw draw(seed);
  const std::string flow_control = draw.kind_of("flow_control");
  const std::string faults =
      draw.one_of({"[]", "[]", "[{kind: loss, link: all, probability: 0.003}]"});
  std::string yaml = fmt::format("seed: {}\nfaults: {}\ntopology:\n", seed, faults);
  const Network network = draw_network(draw);
  yaml += network.topology;
  yaml += draw.key("  link", {"{rate: 25Gbps}", "{rate: 100Gbps}", "{rate: 400Gbps, delay: 300ns}",
                              "{rate: 2880Gbps, delay: 50ns}", "{rate: 100Gbps, delay: 2ns}"});
  yaml += "switch:\n  flow_control: " + flow_control + "\n";
  yaml += "  routing: " + network.routing + "\n";
  yaml += draw.key("  overflow", {"drop", "trim"});
  yaml += draw.key("  latency", {"0ns", "0ns", "400ns"});
  yaml += draw.key("  forwarding", {"store_and_forward", "store_and_forward", "cut_through"});
  yaml += draw.key("  cell", {"1B", "1B", "208B"});
  yaml += draw.key("  threshold", {"dynamic", "{alpha: 0.004}", "{kind: static, limit: 60KB}"});
  yaml += draw.key("  ecn",
                   {"{}", "{kmin: 10KB, kmax: 40KB}", "{kmin: 0.2bdp, kmax: 1bdp, at: enqueue}"});
  yaml += "transport:\n  kind: " + draw.kind_of("transport") + "\n";
  yaml += "  cc: " + draw.kind_of("cc") + "\n";
  yaml += "  paths: " + draw.kind_of("paths") + "\n";
  yaml += draw.key("  recovery", {"null", "null", "selective"});
  yaml += draw.key("  mtu", {"1000B", "4096B"});
  yaml += draw.key("  ack_every", {"null", "null", "0", "64KB"});
  yaml += draw.key("  ack_class", {"7", "data"});
  yaml += "workloads:\n";
  for (const char* traffic_class : {"3", network.second_class}) {
    yaml += "  - {" + draw.one_of({"kind: permutation, size: 150001", "kind: permutation, size: 1",
                                   "kind: incast, senders: 8, dst: 0, size: 200KB",
                                   "kind: poisson, load: 0.6, duration: 3us, sizes: 3500B",
                                   "kind: collective, op: all_reduce, size: 100KB",
                                   "kind: collective, op: all_to_all, size: 100KB, start: 7us"});
    yaml += ", class: " + draw.one_of({"3", traffic_class}) + "}\n";
  }
  return {yaml, flow_control != "none" && faults == "[]"};
}

std::uint64_t random_scenario_count() {
  const char* count = std::getenv("NETWEAVE_RANDOM_SCENARIOS");  // NOLINT(concurrency-mt-unsafe)
  return count == nullptr ? 60 : std::stoull(count);
}

}  // namespace netweave::test
