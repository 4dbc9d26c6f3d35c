#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "engines/results.hpp"

namespace netweave {

// What the run took on this machine.
struct RunCost {
  double wall_seconds = 0;
  Bytes peak_rss = 0;
};

// A run's headline figures under their dotted names, such as "fct_ps.p99" or "workloads.0.name".
// The names depend only on the workloads and their metrics; a figure that a run lacks is null.
struct Summary {
  using Value = std::variant<std::monostate, std::int64_t, double, std::string>;
  struct Entry {
    std::string key;
    Value value;
  };

  std::vector<Entry> entries;

  // All three throw std::out_of_range for an unknown key.
  [[nodiscard]] const Value& at(std::string_view key) const;
  // Empty for null and for text.
  [[nodiscard]] std::optional<double> number(std::string_view key) const;
  [[nodiscard]] const std::string& text(std::string_view key) const;
};

Summary summarize(const Results& results, const RunCost& cost = {});

std::string_view name_of(Status status);

}  // namespace netweave
