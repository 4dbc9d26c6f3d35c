#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/io/hdf5.hpp"
#include "sim/results.hpp"

namespace netweave {

// The /telemetry group of a result. It gathers a block of rows, of some 10 MB, and writes it.
class TelemetryWriter {
 public:
  TelemetryWriter(const hdf5::Group& file, std::size_t links);

  void add(const TelemetryRow& row);
  void flush();

 private:
  void add_packet_row(const TelemetryRow& row);
  void add_flow_row(const TelemetryRow& row, std::span<const LinkId> with_packets);
  // Returns the counter's cells in the row that is being added.
  std::span<std::int64_t> cells_of(std::size_t counter);
  [[nodiscard]] std::int64_t fill_of(std::size_t counter) const;
  void create_datasets();

  hdf5::Group group_;
  std::size_t links_;
  std::size_t rows_per_block_;
  bool is_of_flows_ = false;
  std::vector<std::int64_t> starts_;
  std::vector<std::int64_t> ends_;
  std::vector<std::vector<std::int64_t>> blocks_;  // by counter; what is missing is its fill value
  std::vector<hdf5::Dataset> times_;               // ends, then starts
  std::vector<hdf5::Dataset> counters_;
};

}  // namespace netweave
