#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sim/results.hpp"

namespace netweave {

// What the run took on this machine.
struct RunCost {
  double wall_seconds = 0;
  Bytes peak_rss = 0;
};

// A run's headline figures under their dotted names, such as "fct_ps.p99" or "workloads.0.name".
// The names depend only on the scenario's workloads and models; a figure that a run lacks is null.
struct Summary {
  using Value = std::variant<std::monostate, std::int64_t, double, std::string>;
  struct Entry {
    std::string key;
    Value value;
    Unit unit = Unit::none;
    std::string help = {};
  };

  std::vector<Entry> entries;

  void add(std::string key, Unit unit, std::string_view help, Value value) {
    entries.push_back({std::move(key), std::move(value), unit, std::string(help)});
  }

  // Returns null for an unknown key, for which the functions below throw std::out_of_range.
  [[nodiscard]] const Entry* find(std::string_view key) const;
  [[nodiscard]] const Value& at(std::string_view key) const;
  // Returns nothing if the value is null or text.
  [[nodiscard]] std::optional<double> number(std::string_view key) const;
  [[nodiscard]] const std::string& text(std::string_view key) const;
};

Summary summarize(const Results& results, const RunCost& cost = {});

// Adds the entries of one workload under their full keys, as "workloads.2.mfu".
void add_of_workload(std::size_t position, Summary own, Summary& summary);

std::string_view name_of(Status status);

}  // namespace netweave
