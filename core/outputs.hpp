#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// What a model reports is declared once, beside its parameters. The summary, the result file, a
// sweep's columns, `expect` and the reference page all follow from these declarations.
namespace netweave {

enum class Unit : std::uint8_t {
  none,  // a count, a ratio, money or text
  bytes,
  picoseconds,
  seconds,
  years,
  per_second,
  bits_per_second,
  watts,
};

// Returns the unit as result files spell it, in the notation of the CF conventions.
std::string_view symbol_of(Unit unit);

enum class OutputKind : std::uint8_t {
  // A model records these three while the run goes; see core/recorder.hpp.
  counter,  // the sum of what is added
  peak,     // the largest of what is added, or 0
  series,   // values over time
  // A workload gives these two in its report.
  figure,
  distribution,  // several figures, as NAME.mean and NAME.p99
};

struct Output {
  std::string_view name;
  Unit unit;
  std::string_view help;
  OutputKind kind = OutputKind::counter;
};

// An output under its full name, which is its key in the summary.
struct NamedOutput {
  std::string key;
  const Output* declaration = nullptr;
};

// The help of one figure of a distribution or series, such as "p99".
std::string help_of_statistic(std::string_view help, std::string_view statistic);

}  // namespace netweave
