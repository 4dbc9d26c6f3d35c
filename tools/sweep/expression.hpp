#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace netweave::sweep {

// The text of the value that a dotted path or a $variable has.
using Lookup = std::function<std::string(const std::string& name)>;

// Arithmetic with units, comparisons and logic, as docs/sweeps.md lists them. The result is written
// as in a scenario; a condition gives true or false. Throws a ValueError.
std::string evaluate(std::string_view expression, const Lookup& lookup);

}  // namespace netweave::sweep
