#pragma once

#include <set>
#include <string>
#include <vector>

#include "sim/scenario/lost_keys.hpp"
#include "sim/scenario/scenario.hpp"

namespace netweave {

// A scenario's layers, merged so far. Values that a preset fixed give way to a later network,
// cluster or congestion control. Values that the user wrote stay, or are listed by lost().
class LayerStack {
 public:
  // `preset` must already be merged with all that it extends.
  void add_preset(const Config& preset, const std::string& name);
  // `file` must no longer have its `extends`.
  void add_file(Config file);
  void add_override(const ScenarioChange& change);
  // Applies the changes of a sweep's point or a benchmark. Overrides survive them where they can.
  void vary(const std::vector<ScenarioChange>& changes);
  void remove_studies();

  // Returns all layers merged into one, to which more may be added.
  [[nodiscard]] const Config& merged() const { return merged_; }
  [[nodiscard]] Config scenario() const;
  [[nodiscard]] std::vector<LostKey> lost() const;

 private:
  void record_unexpected_losses(const Config& before, const Location& culprit);

  Config merged_ = Config::map();
  std::set<const Model*> marked_for_;  // congestion controls that `switch.ecn` was set for
  std::vector<LostKey> lost_;
};

}  // namespace netweave
