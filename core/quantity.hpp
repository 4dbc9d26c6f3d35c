#pragma once

#include <string>
#include <string_view>

#include "core/units.hpp"

// Numbers and quantities as users write them. Each parser throws a ValueError that says what to
// write instead. No quantity is negative.
namespace netweave {

double parse_number(std::string_view text);
// Decimal, also in exponent form: "010" is ten and "1e9" is a whole number.
std::int64_t parse_integer(std::string_view text);
bool parse_flag(std::string_view text);
Bytes parse_size(std::string_view text);
Time parse_time(std::string_view text);
Rate parse_rate(std::string_view text);
// In millimetres.
std::int64_t parse_length(std::string_view text);
// A size, a time at the port's rate, or a multiple of "bdp".
Depth parse_depth(std::string_view text);

// Exact: parsing the text gives the value back.
std::string format_size(Bytes size);
std::string format_time(Time time);
std::string format_rate(Rate rate);
std::string format_length(std::int64_t millimetres);

}  // namespace netweave
