#pragma once

#include "app/commands/command.hpp"
#include "tools/bench/bench_scenario.hpp"

// What the benchmark commands share.
namespace netweave {

// `operand` is a scenario or the name of a preset.
BenchScenario bench_scenario(const std::string& operand, const Arguments& arguments,
                             const std::string& kind);

// --set, --seed, --threads and --json, after the command's `own`.
std::vector<Option> bench_options(std::vector<Option> own);
// A size as netweave reads it or, as the benchmarks do, with K, M or G for powers of 1,024.
std::optional<Bytes> bench_size(const Arguments& arguments, const std::string& name);
// Runs a command, and turns an UnfinishedRun into its message and exit code.
int run_benchmark(int (*command)(const Arguments&), const Arguments& arguments);

}  // namespace netweave
