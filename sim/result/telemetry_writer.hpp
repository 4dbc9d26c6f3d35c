#pragma once

#include <cstdint>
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
  void create_datasets();

  hdf5::Group group_;
  std::size_t links_;
  std::size_t rows_per_block_;
  std::size_t chunk_columns_ = 1;
  std::vector<std::int64_t> starts_;
  std::vector<std::int64_t> ends_;
  std::vector<std::vector<std::int64_t>> blocks_;  // by counter; what is missing is zero
  std::vector<hdf5::Dataset> times_;               // ends, then starts
  std::vector<hdf5::Dataset> counters_;
};

}  // namespace netweave
