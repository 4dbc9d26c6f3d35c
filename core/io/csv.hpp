#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/text_file.hpp"

// Records as RFC 4180 has them. A quote is special only at the start of a cell.
namespace netweave {

// Trimmed, and without the empty cells that spreadsheets pad rows with.
using CsvCells = std::vector<std::string>;

// The record at the start of `text`; none if its quotes do not pair up.
std::optional<CsvCells> csv_cells(std::string_view text, char separator);

// RFC 4180, with an apostrophe before what a spreadsheet would run as a formula.
std::string csv_text_cell(std::string_view text);

// Goes through a file by lines, any of which its user may take as the start of a record.
class CsvCursor {
 public:
  explicit CsvCursor(const TextFile& file) : file_(file), rest_(file.text()) {}

  // Moves to the next line that is not blank, if there is one.
  bool next();
  [[nodiscard]] int number() const { return number_; }
  // Trimmed.
  [[nodiscard]] std::string_view line() const;
  // The record that starts on this line; no cells if it is not one.
  [[nodiscard]] CsvCells peek(char separator) const;
  // The same, but passes any further lines of the record. Throws an InputError if it is not one.
  CsvCells take(char separator);

 private:
  const TextFile& file_;
  std::string_view rest_;   // from the start of this line
  std::size_t passed_ = 0;  // of `rest_`
  int number_ = 1;
};

}  // namespace netweave
