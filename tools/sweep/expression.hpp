#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace netweave::sweep {

// The text of the value that a dotted path or a $variable has.
using Lookup = std::function<std::string(const std::string& name)>;

// Arithmetic with units, comparisons and logic, as docs/sweeps.md lists them. The result is written
// as in a scenario; a condition gives true or false. Throws a ValueError.
std::string evaluate(std::string_view expression, const Lookup& lookup);

// A figure of a run's summary, which is NaN for null, or a column of one of its tables.
using Figure = std::variant<double, std::string, std::vector<double>, std::vector<std::string>>;
// One step of a path. A quoted key is always a name, though it may hold dots or be a number.
struct PathKey {
  std::string text;
  bool is_quoted = false;
};
using FigurePath = std::vector<PathKey>;
using FigureLookup = std::function<Figure(const FigurePath&)>;

std::string dotted(std::span<const PathKey> path);

// The same language on a run's figures, which are bare numbers in bytes, picoseconds and bit/s, as
// a quantity then is too. Letter case matters in text, a condition counts as 1 or 0, and operators
// act on each row of a column. The result is NaN where it is not finite. Throws a ValueError unless
// it is one number.
double measure(std::string_view expression, const FigureLookup& lookup);

}  // namespace netweave::sweep
