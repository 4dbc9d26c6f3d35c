#pragma once

#include <span>
#include <string>
#include <vector>

#include "sim/result/table.hpp"
#include "sim/results.hpp"

// These functions write the columns of a result file's tables.
namespace netweave {

void write_inputs(const hdf5::Group& file, const std::vector<std::string>& paths);
void write_events(Table& table, std::span<const LinkEvent> rows);
void write_series(Table& table, const NamedOutput& series, std::span<const SeriesSample> rows);
void write_probes(Table& table, std::span<const ProbeSample> rows);
// Writes the tables that are known only at the end, such as nodes, links, flows and steps.
void write_totals(const hdf5::Group& file, const Results& results);

}  // namespace netweave
