#include "tools/sweep/trials.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/format.hpp"
#include "core/io/file_guard.hpp"
#include "core/io/text_file.hpp"
#include "core/io/yaml.hpp"
#include "core/quantity.hpp"
#include "sim/summary/declared_outputs.hpp"
#include "sim/summary/packet_figures.hpp"

namespace netweave::sweep {
namespace {

using Json = nlohmann::ordered_json;

Json outcome_of(const PlannedRun& run, const Folder& folder, const auto& objectives) {
  const Record record = folder.record(run.id());
  Json figures = Json::object();
  Json unknown = Json::object();
  for (const Summary::Entry& entry : record.summary.entries) {
    if (std::holds_alternative<std::string>(entry.value)) continue;
    const auto number = record.summary.number(entry.key);
    figures[entry.key] = number ? Json(*number) : Json();
  }
  for (const auto& [key, direction] : objectives) {
    if (lacks_packets_for(record.summary, key)) unknown[key] = kNeedsPackets;
  }
  return {{"id", run.id()},
          {"seed", run.seed()},
          {"status", record.status},
          {"diagnosis", record.diagnosis},
          {"expect_misses", record.expect_misses},
          {"summary", figures},
          {"unknown", unknown}};
}

}  // namespace

Trials::Trials(const ScenarioSource& source, const std::string& request)
    : source_(source),
      section_(study_section(source, "tune")),
      axes_(read_axes(*section_.find("space"), "tune.space")) {
  if (axes_.empty()) throw InputError(section_.where, "tune.space: give at least one path");
  read_objectives();
  for (const Axis& axis : axes_) {
    if (axis.name() == "seed") axis.fail("the seed cannot be tuned; give tune.repeats");
  }
  try {
    const Json asked = Json::parse(TextFile(request).text());
    is_holdout_ = asked.value("holdout", false);
    design_.repeats = setting(is_holdout_ ? "holdout" : "repeats");
    design_.first_repeat = is_holdout_ ? setting("repeats") : 0;
    for (const Json& positions : asked.at("trials")) {
      std::optional<Point> point = Point();
      if (!positions.is_null()) {
        for (const Axis& axis : axes_) {
          const double position = std::clamp(positions.at(axis.name()).get<double>(), 0.0, 1.0);
          point->values.push_back({axis.name(), axis.at(position)});
        }
        point = complete(std::move(point->values), section_, "tune", source);
      }
      indices_.push_back(point ? std::optional(design_.points.size()) : std::nullopt);
      if (point) design_.points.push_back(std::move(*point));
    }
  } catch (const Json::exception& error) {
    throw InputError(Location::in(request), fmt::format("is no list of trials: {}", error.what()));
  }
}

std::int64_t Trials::setting(const char* key) const {
  return parse_integer(section_.find(key)->text);
}

void Trials::read_objectives() {
  const Config scenario = source_.variant({});
  const Config* workloads = scenario.find("workloads");
  const Summary figures = blank_summary(workloads == nullptr ? 0 : workloads->children.size());
  std::vector<std::string> known;
  for (const auto& [key, value, unit, help] : figures.entries) {
    if (!std::holds_alternative<std::string>(value)) known.push_back(key);
  }
  for (const char* direction : {"minimize", "maximize"}) {
    const Config& given = *section_.find(direction);
    for (const Config& key : given.is_list() ? given.children : std::vector{given}) {
      // What a workload reports of its own is known only from a run.
      if (std::ranges::find(known, key.text) == known.end() &&
          !key.text.starts_with("workloads.")) {
        throw InputError(key.where, fmt::format("tune.{}: the summary has no figure '{}'; {}",
                                                direction, key.text, suggest(key.text, known)));
      }
      objectives_.emplace_back(key.text, direction);
    }
  }
  if (objectives_.empty()) {
    throw InputError(section_.where, "tune: give an objective, as minimize: fct_ps.p99");
  }
}

std::string Trials::json(const Plan& plan, const Folder& folder,
                         const std::map<std::size_t, std::string>& faults) const {
  Json json;
  for (const char* key : {"trials", "batch", "repeats", "holdout", "seed"}) {
    json["settings"][key] = setting(key);
  }
  for (const auto& [key, direction] : objectives_) {
    json["objectives"].push_back({{"key", key}, {"direction", direction}});
  }
  for (const Axis& axis : axes_) {
    json["space"].push_back(
        {{"name", axis.name()}, {"range", axis.is_range()}, {"size", axis.size()}});
  }
  json["files_read"] = FileGuard::inputs();
  Json& trials = json["trials"] = Json::array();
  for (const std::optional<std::size_t>& index : indices_) {
    if (!index || faults.contains(*index)) {
      trials.push_back({{"refused", index ? faults.at(*index) : "tune.filter refuses the point"}});
      continue;
    }
    const PlannedPoint& point =
        *std::ranges::lower_bound(plan.points, *index, {}, &PlannedPoint::index);
    Json trial{{"point", point.id}, {"values", Json::object()}, {"runs", Json::array()}};
    for (const auto& [path, value] : design_.points[*index].values)
      trial["values"][path] = cell_of(value);
    for (std::int64_t repeat = 0; repeat < std::ssize(point.runs); ++repeat) {
      trial["runs"].push_back(outcome_of({&point, repeat}, folder, objectives_));
    }
    trial["scenario"] = to_yaml(source_.resolve(changes_of(design_.points[*index])).config());
    trials.push_back(std::move(trial));
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace netweave::sweep
