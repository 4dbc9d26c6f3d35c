#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/hdf5.hpp"
#include "core/outputs.hpp"
#include "sim/result/unknown_cells.hpp"

namespace netweave {

// A chunk is 256 KiB of 64-bit values, which can be compressed within the processor's cache.
inline constexpr std::size_t kChunkValues = 32'768;

// The name and descriptive attributes of a dataset.
struct Label {
  std::string name;
  std::string units;
  std::string long_name;
  std::span<const std::string_view> meanings = {};  // of the codes 0, 1, ...
  // The type of the dataset, if some of its cells may be unknown.
  std::optional<hdf5::Element> unknown = {};

  void write_to(const hdf5::Object& dataset) const;
};

Label label_of(const NamedOutput& output);

// A group of equally long columns on one dimension scale, which numbers the rows. It is written in
// batches: add_rows, then add_column for each column. A batch may be empty.
class Table {
 public:
  Table(const hdf5::Group& file, const char* name, std::string row_name);

  void add_rows(std::size_t count);

  // Stores `get` of each row: integers as int64, enumerations as int8 codes. Text is not
  // copied, so `get` must return it by reference.
  template <class Rows, class Get>
  void add_column(const Label& label, const Rows& rows, Get get) {
    using Value = decltype(stored(std::invoke(get, *rows.begin())));
    append<Value>(column(label, hdf5::element_of<Value>()), rows, get);
  }

  // The same for numbers that only packets give. If `has_gaps`, the column is marked as having
  // unknown cells, which are those of the rows that fail `is_known`.
  template <class Rows, class Get, class IsKnown>
  void add_measured(const Label& label, const Rows& rows, Get get, bool has_gaps,
                    IsKnown is_known) {
    using Value = decltype(stored(std::invoke(get, *rows.begin())));
    Label marked = label;
    if (has_gaps) marked.unknown = hdf5::element_of<Value>();
    add_column(marked, rows, [&](const auto& row) {
      return !has_gaps || std::invoke(is_known, row) ? stored(std::invoke(get, row))
                                                     : kUnknown<Value>;
    });
  }

  // The same as add_column for text with few distinct values, which a long table stores only once.
  // The batches must be those of a StreamedTable.
  template <class Rows, class Get>
  void add_words(const Label& label, const Rows& rows, Get get) {
    append<const char*>(column(label, hdf5::Element::text, layout_.chunk_rows == kChunkValues),
                        rows, get);
  }

 private:
  static const char* stored(const std::string& text) { return text.c_str(); }
  static double stored(double value) { return value; }
  static std::int64_t stored(std::integral auto value) { return value; }
  template <class Code>
    requires std::is_enum_v<Code>
  static std::int8_t stored(Code code) {
    return static_cast<std::int8_t>(code);
  }

  // A chunk at a time, so that no long column is copied whole.
  template <class Value, class Rows, class Get>
  void append(hdf5::Dataset& dataset, const Rows& rows, Get get) const {
    const auto count = static_cast<std::size_t>(rows.size());
    std::vector<Value> values;
    values.reserve(std::min(count, kChunkValues));
    std::size_t written = rows_ - count;
    for (const auto& row : rows) {
      values.push_back(stored(std::invoke(get, row)));
      if (++written % kChunkValues != 0) continue;
      dataset.append<Value>(values);
      values.clear();
    }
    dataset.append<Value>(values);
  }

  hdf5::Dataset& column(const Label& label, hdf5::Element element, bool shares_text = false);

  hdf5::Group group_;
  std::string row_name_;
  hdf5::Layout layout_;
  std::int64_t rows_ = 0;
  std::map<std::string, hdf5::Dataset> columns_;
};

// A table whose rows come while the run goes. It holds at most one chunk of them.
template <class Row>
class StreamedTable {
 public:
  using Write = std::function<void(Table&, std::span<const Row>)>;

  StreamedTable(Table table, Write write) : table_(std::move(table)), write_(std::move(write)) {}

  void add(std::span<const Row> rows) {
    for (const Row& row : rows) {
      waiting_.push_back(row);
      if (waiting_.size() == kChunkValues) flush();
    }
  }

  void flush() {
    write_(table_, waiting_);
    waiting_.clear();
  }

 private:
  Table table_;
  Write write_;
  std::vector<Row> waiting_;
};

}  // namespace netweave
