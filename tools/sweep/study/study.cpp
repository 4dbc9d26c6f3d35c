#include "tools/sweep/study/study.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"

namespace netweave::sweep {
namespace {

// In the sweep's summary, where a name is a variable. HDF5 would take a slash for a group.
std::string column_of(const StudyAxis& axis) {
  std::string column = axis.is_path ? axis.name : "$" + axis.name;
  std::ranges::replace(column, '/', '_');
  return column;
}

}  // namespace

std::string StudyKey::describe(std::string_view message) const {
  return where.describe(fmt::format("{}: {}", path, message));
}

void StudyKey::fail(std::string_view message) const { throw InputError(describe(message)); }

std::size_t Study::point_count() const {
  std::size_t count = 1;
  for (const StudyAxis& axis : axes) count *= axis.cases.size();
  return count;
}

const StudyCase& Study::case_at(std::size_t point, std::size_t axis) const {
  for (std::size_t later = axis + 1; later < axes.size(); ++later)
    point /= axes[later].cases.size();
  return axes[axis].cases[point % axes[axis].cases.size()];
}

bool Study::selects(const Selection& selection, std::size_t point) const {
  return std::ranges::all_of(selection, [&](const auto& kept) {
    return std::ranges::count(kept.second, case_at(point, kept.first).label) > 0;
  });
}

std::string Study::describe(std::size_t point) const {
  std::vector<std::string> pairs(axes.size());
  for (std::size_t axis = 0; axis < axes.size(); ++axis)
    pairs[axis] = fmt::format("{} = {}", axes[axis].name, case_at(point, axis).label);
  return join(pairs, ", ");
}

// The keys of `scenario` may be dotted paths, so they are changes to an empty scenario.
ScenarioSource Study::source() const {
  const std::string identity = "scenario";
  return ScenarioSource({identity, where, scenario, {{identity, "{}"}}});
}

Point Study::point_at(std::size_t index) const {
  Point point;
  std::vector<ScenarioChange>& changes = point.ordered_changes.emplace();
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const StudyCase& chosen = case_at(index, axis);
    point.values.push_back({column_of(axes[axis]), Config::scalar(chosen.label)});
    changes.insert(changes.end(), chosen.changes.begin(), chosen.changes.end());
  }
  changes.insert(changes.end(), last_changes.begin(), last_changes.end());
  return point;
}

Design Study::design() const {
  Design design{.points = std::vector<Point>(point_count()), .repeats = repeats};
  for (std::size_t index = 0; index < design.points.size(); ++index)
    design.points[index] = point_at(index);
  return design;
}

}  // namespace netweave::sweep
