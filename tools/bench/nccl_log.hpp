#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collectives/call.hpp"
#include "tools/bench/nccl_variant.hpp"

namespace netweave {

// One table of nccl-tests' output.
struct NcclLog {
  struct Row {
    Bytes size = 0;
    double time_us = 0;  // the smaller of out-of-place and in-place
    // The two bandwidths are those printed with that time, or 0 if the file has none.
    double algbw = 0;
    double busbw = 0;
    NcclVariant variant = {};
  };

  std::vector<Row> rows;  // ascending, each size once, none empty, all of one variant
  std::optional<std::int64_t> ranks = {};
  std::optional<NcclCalls> calls = {};
  bool is_blocking = false;  // a barrier follows each call
  std::vector<std::string> warnings = {};
};

// Reads a log of any version, its JSON, or a CSV with the columns size_bytes and time_us. Of
// several tests in one log it takes that of `op`, and of several variants the one that is `wanted`
// or else nccl-tests' default. Throws an InputError.
NcclLog read_nccl_log(const std::string& path, Operation op, const NcclVariant& wanted = {});

// Returns the operation of an nccl-tests program, named as all_reduce, allreduce or
// all_reduce_perf.
std::optional<Operation> tested_operation(std::string_view name);
inline constexpr std::string_view kTestedOperations =
    "all_reduce all_gather reduce_scatter all_to_all broadcast reduce gather scatter send_recv";

}  // namespace netweave
