#include "app/settle.hpp"

#include <algorithm>

#include "collectives/options.hpp"
#include "core/io/yaml.hpp"
#include "core/merge.hpp"
#include "core/text.hpp"

namespace netweave {
namespace {

// A job's `nccl` holds only what differs from the scenario's.
void inherit_nccl(Config& scenario) {
  const Config* shared = scenario.find("nccl");
  Config* workloads = scenario.find("workloads");
  if (shared == nullptr || !shared->is_map() || workloads == nullptr) return;
  for (Config& workload : workloads->children) {
    const Config* kind = workload.find("kind");
    const Model* model =
        kind == nullptr ? nullptr : registry::find_model("workload", lower_case(kind->text));
    if (model == nullptr || std::ranges::count(model->parameters, "nccl", &Parameter::name) == 0)
      continue;
    Config merged = *shared;
    if (const Config* own = workload.find("nccl"); own != nullptr && !own->is_null())
      merge(merged, *own, "nccl");
    workload.set("nccl", std::move(merged));
  }
}

// Likewise a workload's `transport`, where it has one.
void inherit_transports(Config& scenario) {
  const Config* shared = scenario.find("transport");
  Config* workloads = scenario.find("workloads");
  if (shared == nullptr || workloads == nullptr) return;
  for (Config& workload : workloads->children) {
    const Config* own = workload.find("transport");
    if (own == nullptr || own->is_null() || own->text == "unset") continue;
    Config merged = *shared;
    merge(merged, *own, "transport");
    workload.set("transport", std::move(merged));
  }
}

// Likewise each of `switch.tiers`.
void inherit_tiers(Config& scenario) {
  Config* switches = scenario.find("switch");
  Config* tiers = switches == nullptr ? nullptr : switches->find("tiers");
  if (tiers == nullptr) return;
  Config shared = *switches;
  shared.erase("tiers");
  for (Config& tier : tiers->children) {
    if (!tier.is_map()) continue;
    Config merged = shared;
    merge(merged, tier, "switch");
    merged.where = tier.where;
    tiers->set(std::string(tier.key), std::move(merged));
  }
}

Settings with_inheritance(Config scenario) {
  inherit_nccl(scenario);
  inherit_transports(scenario);
  inherit_tiers(scenario);
  return {scenario, "scenario"};
}

// NCCL_COLLNET_ENABLE alone only allows it, and NCCL does without where the switches cannot add.
bool insists_on_sharp(const Settings& workload) {
  if (workload.config().find("nccl") == nullptr) return false;
  const std::string algorithm = workload.section("algorithm").kind();
  if (algorithm != "auto") return algorithm == "sharp";
  if (workload.section("nccl").integer("NCCL_COLLNET_ENABLE") == 0) return false;
  const NcclOptions options(workload);
  return options.allows(Operation::all_reduce, "sharp") &&
         !options.allows(Operation::all_reduce, "ring");
}

}  // namespace

Settings settle(const Config& scenario) {
  Settings settings = with_inheritance(scenario);
  const Config* switches = scenario.find("switch");
  if ((switches != nullptr && switches->find("aggregation") != nullptr) ||
      std::ranges::none_of(settings.sections("workloads"), insists_on_sharp)) {
    return settings;
  }
  // Such a job gets switches that can add, unless the scenario says otherwise.
  const Settings given = settings.section("switch");
  const bool is_lossy = given.section("flow_control").kind() == "none";
  Config changed = scenario;
  merge_at(changed, "switch.aggregation",
           parse_yaml(is_lossy ? "{kind: switchml, payload: 4KiB}" : "sharp", given.config().where,
                      false),
           "scenario");
  return with_inheritance(std::move(changed));
}

}  // namespace netweave
