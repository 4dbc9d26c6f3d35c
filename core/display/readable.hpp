#pragma once

#include <string>
#include <vector>

// Rounded figures and aligned text, for people. core/quantity.hpp has the exact forms.
namespace netweave {

std::string readable_time(double picoseconds);
std::string readable_size(double bytes);
// With commas between the thousands.
std::string readable_count(double count);

// Rows of cells in columns. A row's last cell does not widen its column.
std::string align_columns(const std::vector<std::vector<std::string>>& rows,
                          const std::string& indent = "  ");

}  // namespace netweave
