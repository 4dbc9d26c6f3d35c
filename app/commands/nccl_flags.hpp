#pragma once

#include "app/commands/command.hpp"
#include "tools/bench/nccl_log.hpp"
#include "tools/bench/nccl_test.hpp"

// nccl-tests' flags other than its sizes, so that a real command line can be pasted.
namespace netweave {

// Those flags after the command's `own`.
std::vector<Option> with_nccl_flags(std::vector<Option> own);

// -o is nccl-tests' operator, and also our output.
std::optional<std::string> fitted_file_from(const Arguments& arguments);
NcclVariant variant_from(const Arguments& arguments, Operation op);
// From the flags, or else the log, or else the operation's default.
NcclTest::Timing timing_from(const Arguments& arguments, Operation op, const NcclLog& log);
// Throws an InputError unless -t and -g suit the scenario's ranks.
void check_processes(const Arguments& arguments, std::int64_t ranks);
// Names the flags that are given and change nothing here.
void report_idle_flags(const Arguments& arguments, Operation op);

}  // namespace netweave
