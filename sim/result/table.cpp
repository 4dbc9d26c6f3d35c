#include "sim/result/table.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/text.hpp"

namespace netweave {

void Label::write_to(const hdf5::Object& dataset) const {
  dataset.set_attribute("units", units);
  if (unknown == hdf5::Element::float64) {
    dataset.set_attribute("long_name", long_name + "; NaN for unknown");
    dataset.set_real_attribute(kUnknownAttribute, kUnknown<double>);
  } else if (unknown) {
    dataset.set_attribute("long_name", long_name + "; -1 for unknown");
    dataset.set_attribute(kUnknownAttribute, kUnknown<std::int64_t>);
  } else {
    dataset.set_attribute("long_name", long_name);
  }
  if (meanings.empty()) return;
  std::vector<std::int8_t> codes(meanings.size());
  std::iota(codes.begin(), codes.end(), std::int8_t{0});
  dataset.set_attribute("flag_values", codes);
  dataset.set_attribute("flag_meanings", join({meanings.begin(), meanings.end()}, " "));
}

Label label_of(const NamedOutput& output) {
  return {output.key, std::string(symbol_of(output.declaration->unit)),
          std::string(output.declaration->help)};
}

Table::Table(const hdf5::Group& file, const char* name, std::string row_name)
    : group_(file.add_group(name)), row_name_(std::move(row_name)) {}

void Table::add_rows(std::size_t count) {
  // A first batch shorter than a chunk is also the last, and padding it would cost time.
  if (columns_.empty()) layout_.chunk_rows = std::clamp<std::size_t>(count, 1, kChunkValues);
  const std::int64_t first = rows_;
  rows_ += static_cast<std::int64_t>(count);
  add_column({row_name_, "1", "row number"}, std::views::iota(first, rows_), std::identity{});
}

hdf5::Dataset& Table::column(const Label& label, hdf5::Element element, bool shares_text) {
  if (const auto found = columns_.find(label.name); found != columns_.end()) return found->second;
  hdf5::Layout layout = layout_;
  layout.shares_text = shares_text;
  hdf5::Dataset dataset = group_.add_dataset(label.name.c_str(), element, layout);
  label.write_to(dataset);
  if (label.name == row_name_) {
    dataset.make_scale(row_name_.c_str());
  } else {
    dataset.attach_scales({&columns_.at(row_name_)});
  }
  return columns_.emplace(label.name, std::move(dataset)).first->second;
}

}  // namespace netweave
