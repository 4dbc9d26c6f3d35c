#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/io/csv.hpp"
#include "core/text.hpp"
#include "tools/bench/nccl_log_forms.hpp"

namespace netweave {
namespace {

using Row = NcclLog::Row;

CsvCells as_names(CsvCells cells) {
  for (std::string& name : cells) {
    name = lower_case(name);
    std::ranges::replace(name, ' ', '_');
  }
  return cells;
}

class CsvReader {
 public:
  // Returns whether the line is the header, and if so keeps its separator and column names.
  bool begin(const CsvCursor& cursor) {
    return std::ranges::any_of(std::string_view(",;\t"), [&](char separator) {
      separator_ = separator;
      names_ = as_names(cursor.peek(separator));
      return column("size_bytes") < names_.size() && column("time_us") < names_.size();
    });
  }

  // Appends the line's rows, or throws a ValueError.
  void read(CsvCursor& cursor, std::vector<Row>& rows) const {
    // A line that starts with '#' is a comment, unless the first column is text, which may start so
    // too.
    if (cursor.line().starts_with(names_.front() == "size_bytes" ? "#" : "# ")) return;
    const CsvCells cells = cursor.take(separator_);
    if (cells.empty() || as_names(cells) == names_) return;
    if (cells.size() == 1 && cells[0].starts_with('#')) return;
    if (cells.size() > names_.size()) {
      throw ValueError(fmt::format("has {} cells, and the header {}; a number may hold a '{}'",
                                   cells.size(), names_.size(), separator_));
    }
    const std::optional<double> size = value(cells, "size_bytes");
    if (!size || *size != std::floor(*size) || *size > 1e18)
      throw ValueError("size_bytes must be a whole number of bytes");
    if (cells[column("size_bytes")].ends_with(".000"))
      throw ValueError("size_bytes may have a point between thousands; write it without");
    if (*size == 0) return;
    const std::size_t before = rows.size();
    for (const std::string prefix : {"", "inplace_"}) {
      const std::optional<double> time = value(cells, prefix + "time_us");
      if (!time) continue;
      const std::optional<double> algbw = value(cells, prefix + "algbw");
      rows.push_back({static_cast<Bytes>(*size),
                      *time,
                      algbw.value_or(0),
                      value(cells, prefix + "busbw").value_or(0),
                      {text(cells, "type"), text(cells, "redop"), text(cells, "root")}});
      if (*time == 0) throw ValueError(prefix + "time_us must be above 0");
      if (algbw && !is_consistent(rows.back(), 0.05)) {
        throw ValueError(fmt::format("{} B in {} us is not the {} GB/s of {}algbw", *size, *time,
                                     *algbw, prefix));
      }
    }
    if (rows.size() == before) throw ValueError("time_us is missing");
  }

 private:
  [[nodiscard]] std::string text(const CsvCells& cells, std::string_view name) const {
    return column(name) < cells.size() ? lower_case(cells[column(name)]) : "";
  }
  [[nodiscard]] std::size_t column(std::string_view name) const {
    return std::ranges::find(names_, name) - names_.begin();
  }
  [[nodiscard]] std::optional<double> value(const CsvCells& cells, const std::string& name) const {
    const std::size_t index = column(name);
    if (index >= cells.size() || cells[index].empty()) return std::nullopt;
    std::string plain = cells[index];
    // A comma is a decimal point, unless three digits follow it, when it could separate thousands.
    const std::size_t comma = plain.find(',');
    if (comma != std::string::npos && plain.size() - comma != 4) plain[comma] = '.';
    const std::optional<double> number = number_in(plain);
    if (number && *number >= 0) return number;
    throw ValueError(
        fmt::format("{}: '{}' is not a plain number, such as 1234.5", name, cells[index]));
  }

  char separator_ = ',';
  CsvCells names_;
};

}  // namespace

std::optional<NcclLog> read_csv_log(const TextFile& file) {
  CsvReader reader;
  std::optional<NcclLog> log;
  for (CsvCursor cursor(file); cursor.next();) {
    if (log) {
      file.reading(cursor.number(), [&] { reader.read(cursor, log->rows); });
    } else if (reader.begin(cursor)) {
      log.emplace();
    }
  }
  if (log && log->rows.empty()) throw InputError(file.at(0), "has a header and no rows");
  return log;
}

}  // namespace netweave
