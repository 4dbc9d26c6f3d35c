#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/settings.hpp"
#include "sim/summary/summary.hpp"

namespace netweave {

// A scenario's `expect`: bounds on the values of its summary.
class Expectations {
 public:
  // Throws an InputError for a key that the summary will not have, or a bound it cannot read.
  // `blank` is from Simulation::blank_results.
  Expectations(const Settings& scenario, const Results& blank);

  // Throws the constructor's errors before a set-up that may be long. Keys that depend on set-up
  // are left for the constructor.
  static void check_early(const Settings& scenario);

  // Returns a line for each bound that is not met. A null value meets none.
  [[nodiscard]] std::vector<std::string> misses(const Summary& summary) const;

 private:
  struct Bound {
    std::string key;
    std::string relation;  // one of kRelations
    Config given;
    std::optional<double> limit;  // empty where the value is text
  };

  Expectations() : is_early_(true) {}
  void read_all(const Settings& scenario, const Results& blank_results);
  void read(const Config& entry, const std::string& key, const Summary& blank);
  void add(const Config& given, const std::string& key, const std::string& relation,
           const Summary& blank);

  bool is_early_ = false;
  std::vector<Bound> bounds_;
};

}  // namespace netweave
