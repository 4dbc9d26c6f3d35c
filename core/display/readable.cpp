#include "core/display/readable.hpp"

#include <algorithm>
#include <initializer_list>

#include "core/format.hpp"

namespace netweave {
namespace {

// Each unit is a thousand of the one before.
std::string with_unit(double value, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; value >= 1000 && unit + 1 != units.end(); ++unit) value /= 1000;
  return fmt::format("{:.5g} {}", value, *unit);
}

}  // namespace

std::string readable_time(double picoseconds) {
  return with_unit(picoseconds, {"ps", "ns", "us", "ms", "s"});
}

std::string readable_size(double bytes) {
  return with_unit(bytes, {"B", "KB", "MB", "GB", "TB", "PB"});
}

std::string readable_count(double count) {
  std::string digits = fmt::format("{:.0f}", count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string align_columns(const std::vector<std::vector<std::string>>& rows,
                          const std::string& indent) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line = indent;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += fmt::format("{:{}}", row[i], widths[i] + 2);
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace netweave
