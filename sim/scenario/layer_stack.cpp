#include "sim/scenario/layer_stack.hpp"

#include <algorithm>

#include "core/merge.hpp"
#include "core/place.hpp"
#include "sim/scenario/inheritance.hpp"
#include "sim/scenario/own_parts.hpp"
#include "sim/scenario/resolved_form.hpp"

namespace netweave {
namespace {

using enum LostKey::Fate;

constexpr std::string_view kSection = "scenario";

const Model* control_of(const Config& transport) {
  const Config* cc = transport.find("cc");
  return model_of(cc != nullptr ? *cc : Config{},
                  place_of(transport, place_holding("transport"), "cc"));
}

std::set<const Model*> controls_of(const Config& scenario) {
  const Config* given = scenario.find("transport");
  const Config shared = given != nullptr ? *given : Config::map();
  const Config* workloads = scenario.find("workloads");
  if (workloads == nullptr || workloads->children.empty()) return {control_of(shared)};
  std::set<const Model*> controls;
  for (const Config& workload : workloads->children) {
    Config transport = shared;
    const Config* own = workload.find("transport");
    if (own != nullptr && !own->is_null() && own->text != "unset")
      merge(transport, *own, "transport");
    controls.insert(control_of(transport));
  }
  return controls;
}

bool is_override(const LostKey& key) { return key.value.where.author == Author::command_line; }

}  // namespace

void LayerStack::add_preset(const Config& preset, const std::string& name) {
  const Config before = merged_;
  const bool is_network = preset.find("transport") != nullptr;
  if (is_network) {
    for (const char* path :
         {"topology.link", "topology.uplink", "switch", "transport", "nic", "reconvergence"})
      unpin(merged_, path, kSection);
    marked_for_ = controls_of(preset);
  }
  if (find_path(preset, "topology.server") != nullptr) {
    for (const char* path : {"topology", "gpu", "nccl"}) unpin(merged_, path, kSection);
  }
  merge(merged_, preset, kSection);
  std::ranges::move(lost_keys(before, merged_, "the later " + name), std::back_inserter(lost_));
}

void LayerStack::add_file(Config file) {
  const bool was_resolved = is_resolved(file);
  if (was_resolved) {
    restore_authors(file);
    take_out_own_parts(file);
    remove_inherited(file);
  }
  const Config before = merged_;
  merge(merged_, file, kSection);
  merged_.where = file.where;
  if (was_resolved) marked_for_ = controls_of(merged_);
  record_unexpected_losses(before, file.where);
}

void LayerStack::add_override(const ScenarioChange& change) {
  const Config before = merged_;
  merge_at(merged_, change.path, change.value, kSection);
  record_unexpected_losses(before, change.value.where);
}

// Records only the losses that a user would not expect. A later layer is meant to replace a value,
// or a model with its parameters.
void LayerStack::record_unexpected_losses(const Config& before, const Location& culprit) {
  for (LostKey& key : lost_keys(before, merged_, culprit.source ? *culprit.source : "a layer")) {
    if (key.fate == reset || (key.fate == dropped && is_override(key)))
      lost_.push_back(std::move(key));
  }
}

void LayerStack::vary(const std::vector<ScenarioChange>& changes) {
  if (changes.empty()) return;
  const Config before = merged_;
  for (const ScenarioChange& change : changes)
    merge_at(merged_, change.path, change.value, kSection);
  for (LostKey& key : lost_keys(before, merged_, "this run")) {
    if (key.fate == reset && is_override(key)) {
      merge_at(merged_, key.path, key.value, kSection);
    } else if (key.fate == reset || (is_override(key) && key.path != "seed")) {
      lost_.push_back(std::move(key));  // a seed is not lost: repeats count from it
    }
  }
}

void LayerStack::remove_studies() {
  merged_.erase("sweep");
  merged_.erase("tune");
}

Config LayerStack::scenario() const {
  Config scenario = merged_;
  if (!marked_for_.empty() && !std::ranges::includes(marked_for_, controls_of(scenario)))
    unpin(scenario, "switch.ecn", kSection);
  return scenario;
}

// Leaves out what the user has given again: a later flag, for one, is meant to replace an earlier.
std::vector<LostKey> LayerStack::lost() const {
  std::vector<LostKey> lost = lost_;
  std::erase_if(lost, [this](const LostKey& key) {
    const Config* now = find_path(merged_, key.path);
    if (now == nullptr) return false;
    return key.fate == replaced && is_override(key) ? now->where.author == Author::command_line
                                                    : now->where.is_users();
  });
  return lost;
}

}  // namespace netweave
