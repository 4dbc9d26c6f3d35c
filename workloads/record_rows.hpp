#pragma once

#include <utility>

#include "core/results/workload_records.hpp"

namespace netweave {

// The values have the types of the table's columns.
template <class... Values>
void add_row(RecordTable& table, Values... values) {
  auto column = table.columns.begin();
  (std::get<std::vector<Values>>((column++)->values).push_back(std::move(values)), ...);
}

}  // namespace netweave
