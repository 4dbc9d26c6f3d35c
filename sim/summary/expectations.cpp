#include "sim/summary/expectations.hpp"

#include <algorithm>
#include <cctype>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "core/resolve.hpp"
#include "sim/summary/declared_outputs.hpp"
#include "sim/summary/packet_figures.hpp"
#include "sim/summary/relation.hpp"

namespace netweave {
namespace {

[[noreturn]] void fail(const Config& at, const std::string& key, const std::string& message) {
  throw InputError(at.where, fmt::format("expect{}{}: {}", key.empty() ? "" : ".", key, message));
}

// A bare number is in the figure's own unit.
double parse_limit(Unit unit, const std::string& text) {
  const bool has_unit = !text.empty() && std::isalpha(static_cast<unsigned char>(text.back())) != 0;
  if (!has_unit) return parse_number(text);
  if (unit == Unit::picoseconds) return static_cast<double>(parse_time(text));
  if (unit == Unit::seconds) return static_cast<double>(parse_time(text)) / kSecond;
  if (unit == Unit::bits_per_second) return static_cast<double>(parse_rate(text));
  if (unit == Unit::bytes) return static_cast<double>(parse_size(text));
  return parse_number(text);
}

std::string shown(const Summary::Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return std::to_string(*whole);
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{}", *real);
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  return "null";
}

}  // namespace

Expectations::Expectations(const Settings& scenario, const Results& blank) {
  read_all(scenario, blank);
}

void Expectations::check_early(const Settings& scenario) { Expectations().read_all(scenario, {}); }

void Expectations::read_all(const Settings& scenario, const Results& blank_results) {
  const Config& expect = scenario.raw("expect");
  if (!expect.is_map()) fail(expect, "", "expected a map, as {packets.dropped: {max: 0}}");
  if (expect.children.empty()) return;
  // Which models the run has is known only after set-up.
  const Summary blank = is_early_ ? blank_summary(0) : summarize(blank_results);
  for (const Config& entry : expect.children) {
    const bool names_a_workload = entry.key.substr(0, entry.key.find('.')) == "workloads";
    if (!is_early_ || !names_a_workload) read(entry, entry.key, blank);
  }
}

// Keys may be dotted, nested or both, so a map is read until its path ends at a value.
void Expectations::read(const Config& entry, const std::string& key, const Summary& blank) {
  std::vector<std::string> known;
  known.reserve(blank.entries.size());
  for (const Summary::Entry& value : blank.entries) known.push_back(value.key);
  const auto is_known = [&](const std::string& name) {
    return std::ranges::find(known, name) != known.end();
  };
  const auto is_below = [&](const std::string& name) { return name.starts_with(key + "."); };
  const std::size_t dot = key.rfind('.');

  if (is_known(key) && !entry.is_map()) {
    add(entry, key, "equals", blank);
  } else if (dot != std::string::npos && is_known(key.substr(0, dot))) {
    add(entry, key.substr(0, dot), key.substr(dot + 1), blank);
  } else if (!is_known(key) && std::ranges::none_of(known, is_below)) {
    const auto is_meant = [&](const Summary::Entry& output) {
      return output.key == key || is_below(output.key);
    };
    if (std::ranges::any_of(blank_model_outputs().entries, is_meant))
      fail(entry, key, "the summary has no such value, as no model of this run records it");
    fail(entry, key, "the summary has no such value; " + suggest(key, known));
  } else if (entry.is_map()) {
    for (const Config& child : entry.children) {
      // {fct_ps: {max: 1ms}} may mean any of its figures, but fct_ps.max alone would be "equals".
      if (child.key == "max" && child.is_scalar() && !is_known(key)) {
        fail(child, key,
             fmt::format("name one of its values, as {}: {{max: {}}}",
                         *std::ranges::find_if(known, is_below), child.text));
      }
      read(child, child_path(key, child.key), blank);
    }
  } else if (!entry.is_null()) {
    fail(entry, key, "name one of its values, such as " + *std::ranges::find_if(known, is_below));
  }
}

void Expectations::add(const Config& given, const std::string& key, const std::string& relation,
                       const Summary& blank) {
  const bool is_text = std::holds_alternative<std::string>(blank.at(key));
  std::vector<std::string> relations{"equals"};
  if (!is_text) relations.assign(kRelations.begin(), kRelations.end());
  if (std::ranges::find(relations, relation) == relations.end()) {
    fail(given, key, fmt::format("'{}' is no bound; {}", relation, suggest(relation, relations)));
  }
  if (given.is_null()) return;
  if (!given.is_scalar()) fail(given, key, "expected bounds, as {min: 1, max: 2}");
  try {
    bounds_.push_back(
        {key, relation, given,
         is_text ? std::nullopt : std::optional(parse_limit(blank.find(key)->unit, given.text))});
  } catch (const ValueError& error) {
    fail(given, key, error.what());
  }
}

std::vector<std::string> Expectations::misses(const Summary& summary) const {
  std::vector<std::string> lines;
  for (const auto& [key, relation, given, limit] : bounds_) {
    const std::string actual = shown(summary.at(key));
    const std::optional<double> value = summary.number(key);
    const bool is_met = limit ? value && meets(*value, relation, *limit) : actual == given.text;
    if (is_met) continue;
    std::string line =
        fmt::format("expect: {} is {}, against {} {}", key, actual, relation, given.text);
    if (lacks_packets_for(summary, key)) line += fmt::format("; {}", kNeedsPackets);
    lines.push_back(given.where.describe(line));
  }
  return lines;
}

}  // namespace netweave
