#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/sweep/axis.hpp"
#include "tools/sweep/folder.hpp"

namespace netweave::sweep {

// The points that an optimiser asks for in the space of a scenario's `tune`, and their outcomes.
// docs/sweeps.md has both formats.
class Trials {
 public:
  // `request` is the path of a JSON file. Throws an InputError.
  Trials(const ScenarioSource& source, const std::string& request);

  // Without the trials that the filter refuses.
  [[nodiscard]] const Design& design() const { return design_; }
  // Tells the trials on held-out seeds from the others.
  [[nodiscard]] std::string label() const { return is_holdout_ ? "holdout" : "tune"; }
  // `faults` are by index in the design.
  [[nodiscard]] std::string json(const Plan& plan, const Folder& folder,
                                 const std::map<std::size_t, std::string>& faults) const;

 private:
  void read_objectives();
  [[nodiscard]] std::int64_t setting(const char* key) const;

  const ScenarioSource& source_;
  Config section_;
  std::vector<Axis> axes_;
  std::vector<std::pair<std::string, std::string>> objectives_;  // key, and minimize or maximize
  bool is_holdout_ = false;
  Design design_;
  std::vector<std::optional<std::size_t>> indices_;  // of each trial in the design
};

}  // namespace netweave::sweep
