#include "tools/diagnose/design.hpp"

#include <algorithm>
#include <filesystem>

#include "core/io/file_hash.hpp"
#include "core/quantity.hpp"
#include "net/topologies/server.hpp"
#include "sim/result/plugin_table.hpp"
#include "sim/result/result_source.hpp"

namespace netweave::playbook {
namespace {

Bytes packet_of(const Config& transport) {
  return parse_size(stored_value(transport, "mtu").text) +
         parse_size(stored_value(transport, "header").text);
}

Bytes largest_packet(const Config& scenario) {
  Bytes largest = packet_of(stored_value(scenario, "transport"));
  for (const Config& workload : stored_value(scenario, "workloads").children) {
    largest = std::max(largest, packet_of(stored_transport(scenario, workload)));
  }
  return largest;
}

Bytes scale_up_unit(const Config& topology) {
  const Config* server = topology.find("server");
  const Config* unit = server != nullptr ? server->find("unit") : nullptr;
  return unit != nullptr ? parse_size(unit->text) : Settings(Config::map(), "server").size("unit");
}

bool sprays(const Config& transport) {
  const std::string& kind = stored_value(transport, "paths.kind").text;
  return kind == "spray" || kind == "bitmap" || kind == "reps" || kind == "mixed" ||
         kind == "health";
}

bool spreads_packets(const Config& scenario) {
  const std::string& routing = stored_value(scenario, "switch.routing.kind").text;
  if (routing == "adaptive") return true;
  if (routing != "auto" && routing != "ecmp") return false;
  return std::ranges::all_of(
      stored_value(scenario, "workloads").children,
      [&](const Config& workload) { return sprays(stored_transport(scenario, workload)); });
}

// Whether a tier's or any other routing has pins, weights, or a hash that can polarise.
bool favours_links(const Config& part) {
  const auto differs = [&](std::string_view key, std::string_view usual) {
    const Config* value = part.find(key);
    return value != nullptr && value->text != usual;
  };
  if (part.key == "hash" && part.is_map()) {
    const Config* fields = part.find("fields");
    return differs("function", "mix") || differs("seed", "auto") ||
           (fields != nullptr && fields->children.size() < 3);
  }
  return part.text == "pinned" ||
         (part.key == "weights" && part.is_list() && !part.children.empty() &&
          part.children.front().is_map()) ||
         std::ranges::any_of(part.children, favours_links);
}

bool has_fixed_rate(const Config& transport) {
  return stored_value(transport, "cc.kind").text == "fixed";
}

bool is_unchanged(const hdf5::Source& result, const std::string& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return false;
  const auto hashes = result.open("inputs").open("sha256").read<std::string>();
  return std::ranges::find(hashes, sha256_of_file(path)) != hashes.end();
}

std::vector<Design::Cable> planned_cables(const Config& config) {
  const Settings topology(config, "topology");
  Blueprint plan = topology.make<TopologyMaker>();
  if (!plan.has_servers) add_servers(plan, topology);
  std::vector<Design::Cable> cables;
  cables.reserve(plan.cables.size());
  for (const Cable& cable : plan.cables) {
    cables.emplace_back(plan.nodes[cable.one].name, plan.nodes[cable.other].name);
  }
  return cables;
}

}  // namespace

Design read_design(const hdf5::Source& result) {
  const Config scenario = stored_scenario(result);
  const Config& topology = stored_value(scenario, "topology");
  const std::string& kind = stored_value(topology, "kind").text;

  Design design;
  design.packet = largest_packet(scenario);
  design.scale_up_unit = scale_up_unit(topology);
  design.uses_credits = stored_value(scenario, "switch.flow_control.kind").text == "credit";
  const Config* architecture = stored_value(scenario, "switch").find("architecture");
  design.is_scheduled =
      architecture != nullptr && stored_value(*architecture, "kind").text == "scheduled";
  design.spreads_packets = design.is_scheduled || spreads_packets(scenario);
  design.has_groups = kind == "dragonfly" || kind == "dragonfly_plus" || kind == "fat_tree_pods";
  design.hashes_fairly = !design.has_groups && !favours_links(stored_value(scenario, "switch"));
  if (kind == "dragonfly") {
    design.routers_per_group = parse_integer(stored_value(topology, "routers_per_group").text);
  }
  for (const Config& workload : stored_value(scenario, "workloads").children) {
    design.has_fixed_rates |= has_fixed_rate(stored_transport(scenario, workload));
    const bool is_training = stored_value(workload, "kind").text == "training";
    design.pipeline_stages.push_back(
        is_training ? parse_integer(stored_value(workload, "parallelism.pipeline").text) : 0);
  }
  if (!missing_plugin_of(result, "topology").empty()) return design;
  if (const Config* path = topology.find("path");
      path == nullptr || is_unchanged(result, path->text)) {
    design.cables = planned_cables(topology);
  }
  return design;
}

}  // namespace netweave::playbook
