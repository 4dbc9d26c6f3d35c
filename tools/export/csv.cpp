#include <algorithm>
#include <cmath>
#include <ostream>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/io/csv.hpp"
#include "core/text.hpp"
#include "sim/result/unknown_cells.hpp"
#include "tools/export/formats.hpp"

namespace netweave {
namespace {

constexpr std::size_t kLinesPerBlock = 262'144;

// Holds one block of a dataset at a time, and formats its cells.
class CsvColumn {
 public:
  explicit CsvColumn(hdf5::Source dataset)
      : dataset_(std::move(dataset)), has_gaps_(dataset_.has_attribute(kUnknownAttribute)) {
    if (!dataset_.has_attribute("flag_meanings")) return;
    const std::string meanings = dataset_.text_attribute("flag_meanings");
    for (const std::string_view word : split_words(meanings)) meanings_.emplace_back(word);
  }

  void load(std::size_t first, std::size_t rows) {
    element_ = dataset_.element();
    if (element_ == hdf5::Element::text) {
      texts_ = dataset_.read<std::string>(first, rows);
    } else if (element_ == hdf5::Element::float64) {
      numbers_ = dataset_.read<double>(first, rows);
    } else {
      integers_ = dataset_.read<std::int64_t>(first, rows);
    }
  }

  void write(std::size_t index, std::string& line) const {
    if (index >= texts_.size() + numbers_.size() + integers_.size()) {
      throw hdf5::Error("a table's columns differ in length");
    }
    if (element_ == hdf5::Element::text) {
      line += csv_text_cell(texts_[index]);
    } else if (element_ == hdf5::Element::float64) {
      if (!std::isnan(numbers_[index])) line += fmt::format("{}", numbers_[index]);
    } else if (const auto code = static_cast<std::size_t>(integers_[index]);
               code < meanings_.size()) {
      line += meanings_[code];
    } else if (!has_gaps_ || integers_[index] != kUnknown<std::int64_t>) {
      line += std::to_string(integers_[index]);
    }
  }

 private:
  hdf5::Source dataset_;
  bool has_gaps_;
  hdf5::Element element_ = hdf5::Element::int64;
  std::vector<std::string> meanings_;
  std::vector<std::int64_t> integers_;
  std::vector<double> numbers_;
  std::vector<std::string> texts_;
};

hdf5::Source open_table(const hdf5::Source& result, const std::string& table) {
  std::vector<std::string> tables = result.names();
  std::erase_if(tables, [&](const std::string& name) { return !result.open(name).is_group(); });
  if (std::ranges::find(tables, table) == tables.end()) {
    throw InputError(Location::in("--table"),
                     fmt::format("there is no table '{}'; {}", table, suggest(table, tables)));
  }
  return result.open(table);
}

}  // namespace

// A table of [row, link] arrays gives a line for each row and link.
void export_csv(const hdf5::Source& result, const std::string& table, std::ostream& out) {
  enum class Axis : std::uint8_t { row, link, both };
  const hdf5::Source group = open_table(result, table);
  const std::vector<std::string> names = group.names();
  std::vector<std::size_t> extent;
  for (const std::string& name : names) {
    if (auto shape = group.open(name).shape(); shape.size() > extent.size()) extent = shape;
  }
  if (extent.empty()) throw hdf5::Error("a table has no columns");
  const bool has_links = extent.size() > 1;
  const std::size_t links = has_links ? std::max<std::size_t>(1, extent[1]) : 1;

  std::vector<std::pair<CsvColumn, Axis>> columns;
  for (const std::string& name : names) {
    hdf5::Source dataset = group.open(name);
    Axis axis = has_links && name == "link" ? Axis::link : Axis::row;
    if (dataset.shape().size() > 1) axis = Axis::both;
    columns.emplace_back(CsvColumn(std::move(dataset)), axis);
    if (axis == Axis::link) columns.back().first.load(0, links);
  }

  out << join(names, ",") << '\n';
  const std::size_t block = std::max<std::size_t>(1, kLinesPerBlock / links);
  std::string line;
  for (std::size_t first = 0; first < extent[0] && out; first += block) {
    const std::size_t rows = std::min(block, extent[0] - first);
    for (auto& [column, axis] : columns) {
      if (axis != Axis::link) column.load(first, rows);
    }
    for (std::size_t index = 0; index < rows * links; ++index) {
      line.clear();
      for (const auto& [column, axis] : columns) {
        const std::size_t along = axis == Axis::row ? index / links : index % links;
        column.write(axis == Axis::both ? index : along, line);
        line += ',';
      }
      line.back() = '\n';
      out << line;
    }
  }
}

}  // namespace netweave
