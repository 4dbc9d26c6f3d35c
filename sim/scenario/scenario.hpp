#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/settings.hpp"

namespace netweave {

class LayerStack;

// A value for a dotted path, as --set gives one.
struct ScenarioChange {
  std::string path;
  Config value;
};

// Whether the path is in `sweep` or `tune`, which describe runs and are no part of one.
bool is_study_path(std::string_view path);

// A scenario as it is written, of which variants can be made. Each file is read once, so later
// edits change no variant. Threads may share it. Faults are thrown as InputErrors.
class ScenarioSource {
 public:
  // All that a source has read, from which another process makes the same one without the files.
  struct Snapshot {
    std::string identity;
    Location origin;
    std::vector<ScenarioChange> overrides;
    std::map<std::string, std::string> texts;       // by identity
    std::map<std::string, std::string> paths = {};  // the identity that each `extends` led to
  };

  explicit ScenarioSource(Snapshot snapshot);
  // Each of `overrides` is KEY=VALUE, as for --set.
  static ScenarioSource from_file(const std::string& path,
                                  const std::vector<std::string>& overrides);
  static ScenarioSource from_text(const std::string& yaml,
                                  const std::vector<std::string>& overrides);

  // Returns the scenario merged with all that it extends and with the overrides, but not resolved.
  [[nodiscard]] const Config& whole() const { return whole_; }
  // Returns whole() without `sweep` and `tune`, and with `changes` applied last.
  [[nodiscard]] Config variant(const std::vector<ScenarioChange>& changes) const;
  [[nodiscard]] Settings resolve(const std::vector<ScenarioChange>& changes) const;
  [[nodiscard]] Settings resolve_whole() const;

  // The absolute path of the file, or "scenario" for text.
  [[nodiscard]] const std::string& identity() const { return identity_; }
  [[nodiscard]] const std::vector<ScenarioChange>& overrides() const { return overrides_; }
  // Returns the text of the scenario and of each file that it has extended so far, by identity.
  [[nodiscard]] std::map<std::string, std::string> texts() const;
  [[nodiscard]] Snapshot snapshot() const;

 private:
  class Texts;
  class Layers;

  [[nodiscard]] LayerStack layered(const std::vector<ScenarioChange>& changes) const;
  [[nodiscard]] LayerStack varied(const std::vector<ScenarioChange>& changes) const;

  std::string identity_;
  Location origin_;
  std::shared_ptr<Texts> texts_;
  Config top_;
  std::vector<ScenarioChange> overrides_;
  std::shared_ptr<const LayerStack> stack_;
  Config whole_;
};

// Reads a scenario with all that it extends, applies `overrides` in order (each KEY=VALUE, as for
// --set) and resolves it. Throws an InputError.
Settings load_scenario(const std::string& path, const std::vector<std::string>& overrides = {});

// Like load_scenario, but reads text, in which paths are relative to the working directory.
Settings parse_scenario(const std::string& yaml, const std::vector<std::string>& overrides = {});

}  // namespace netweave
