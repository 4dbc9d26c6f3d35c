#pragma once

#include <set>
#include <string>
#include <vector>

#include "sim/scenario/lost_keys.hpp"
#include "sim/scenario/scenario.hpp"

namespace netweave {

// A scenario's layers, merged so far. What a preset pinned gives way to a later network, cluster or
// congestion control; what the user wrote stays, or is among `lost`.
class LayerStack {
 public:
  // Merged with all that it extends.
  void add_preset(const Config& preset, const std::string& name);
  // Without its `extends`.
  void add_file(Config file);
  void add_override(const ScenarioChange& change);
  // What a sweep's point or a benchmark changes. Overrides hold across it where they can.
  void vary(const std::vector<ScenarioChange>& changes);
  void remove_studies();

  // As one layer, which more may follow.
  [[nodiscard]] const Config& merged() const { return merged_; }
  [[nodiscard]] Config scenario() const;
  [[nodiscard]] std::vector<LostKey> lost() const;

 private:
  void keep_surprises(const Config& before, const Location& culprit);

  Config merged_ = Config::map();
  std::set<const Model*> marked_for_;  // the controls that the presets' `switch.ecn` suits
  std::vector<LostKey> lost_;
};

}  // namespace netweave
