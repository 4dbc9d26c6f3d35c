#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sim/scenario/scenario.hpp"

namespace netweave {
class Simulation;
}

// From a scenario's `sweep` to the points that it names. Faults are thrown as InputErrors.
namespace netweave::sweep {

// Paths of the scenario with their values, and $variables, which only label a point.
using Values = std::vector<ScenarioChange>;

struct Point {
  Values values;
  // In a study a later change wins, so these are made in order and all of `values` only label.
  std::optional<std::vector<ScenarioChange>> ordered_changes = {};
};

struct Design {
  std::vector<Point> points;
  std::int64_t repeats = 1;
  std::int64_t first_repeat = 0;  // added to the scenario's seed
  // May refuse a point that has been set up, by throwing an InputError. Any thread may call it.
  std::function<void(const Settings&, const Simulation&)> check = {};
};

// The resolved `sweep` or `tune`, which the scenario must have.
Config study_section(const ScenarioSource& source, const std::string& name);

// Before its filters, and without the time or memory that they would take.
double most_points(const ScenarioSource& source);
Design expand(const ScenarioSource& source);

// With the values that `section` derives, or empty where its filter refuses the point.
std::optional<Point> complete(Values values, const Config& section, const std::string& key,
                              const ScenarioSource& source);

// The changes to the scenario, which for a sweep are in an order that does not depend on how they
// were written.
std::vector<ScenarioChange> changes_of(const Point& point);

// On one line, as a cell of the summary.
std::string cell_of(const Config& value);
std::string describe(const Point& point);

}  // namespace netweave::sweep
