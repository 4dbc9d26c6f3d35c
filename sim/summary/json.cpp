#include "sim/summary/json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/io/file_guard.hpp"
#include "core/quantity.hpp"
#include "core/resolve.hpp"

namespace netweave {
namespace {

using Json = nlohmann::ordered_json;

// A path need not be UTF-8, and JSON must be.
std::string dump(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json to_json(const Summary::Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return *whole;
  if (const auto* real = std::get_if<double>(&value)) return *real;
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  return nullptr;
}

Json scalar_to_json(const std::string& text, Type type) {
  if (is_placeholder(text)) return text;
  if (type == Type::integer) return parse_integer(text);
  if (type == Type::number) return parse_number(text);
  if (type == Type::flag) return parse_flag(text);
  return text;
}

std::vector<Parameter> parameters_in(const Config& map, const Parameter& place) {
  if (place.type != Type::section) return {};
  const Config* kind = map.find("kind");
  return registry::parameters_of(
      *registry::find_section(place.detail),
      kind == nullptr ? nullptr : registry::find_model(place.detail, kind->text));
}

Json to_json(const Config& config, const Parameter& place) {
  if (config.is_null()) return nullptr;
  if (config.is_scalar()) return scalar_to_json(config.text, place.type);
  if (config.is_list()) {
    Json list = Json::array();
    for (const Config& item : config.children) list.push_back(to_json(item, place));
    return list;
  }
  Json map = Json::object();
  const std::vector<Parameter> parameters = parameters_in(config, place);
  for (const Config& child : config.children) {
    const auto declared = std::ranges::find(parameters, child.key, &Parameter::name);
    map[child.key] =
        to_json(child, declared == parameters.end() ? Parameter{"", Type::any, "", ""} : *declared);
  }
  return map;
}

Json derived_json(const Findings& findings) {
  Json derived = Json::object();
  for (const auto& [path, value] : findings.derived) derived[path] = value;
  return derived;
}

void add_entries(const Summary& summary, Json& json) {
  for (const auto& [key, value, unit, help] : summary.entries) {
    std::string pointer = "/" + key;
    std::ranges::replace(pointer, '.', '/');
    json[Json::json_pointer(pointer)] = to_json(value);
  }
}

Json common_summary(const Settings& scenario, const Results& results, const Summary& summary) {
  Json json;
  json["name"] = scenario.has("name") ? Json(scenario.text("name")) : Json();
  json["seed"] = scenario.integer("seed");
  add_entries(summary, json);
  json["diagnosis"] = results.diagnosis;
  json["warnings"] = scenario.findings().warnings;
  for (const std::string& warning : results.warnings) json["warnings"].push_back(warning);
  return json;
}

}  // namespace

std::string summary_json(const Settings& scenario, const Results& results, const Summary& summary,
                         const std::vector<std::string>& misses,
                         const std::optional<std::string>& result_path) {
  Json json = common_summary(scenario, results, summary);
  json["expect_misses"] = misses;
  json["result"] = result_path ? Json(*result_path) : Json();
  return dump(json);
}

std::string stored_summary_json(const Settings& scenario, const Results& results) {
  Json json = common_summary(scenario, results, summarize(results));
  json.erase("wall_s");
  json.erase("peak_rss_bytes");
  json["derived"] = derived_json(scenario.findings());
  return dump(json);
}

std::string check_json(const Settings& scenario, const Summary& facts) {
  Json json;
  json["scenario"] = to_json(scenario.config(), {"", Type::section, "", "", "scenario"});
  json["derived"] = derived_json(scenario.findings());
  add_entries(facts, json);
  json["inputs"] = scenario.findings().input_files;
  json["files_read"] = FileGuard::inputs();
  json["warnings"] = scenario.findings().warnings;
  return dump(json);
}

}  // namespace netweave
