#include "sim/result/telemetry_writer.hpp"

#include <algorithm>
#include <numeric>

#include "sim/result/table.hpp"

namespace netweave {
namespace {

constexpr std::size_t kBlockValues = 8 * kChunkValues;
constexpr std::size_t kMostRowsPerBlock = 1024;
// Chunks are narrow so that idle parts of a large fabric get their own, which are never written.
constexpr std::size_t kMostChunkColumns = 4096;

struct SampledCounter {
  const char* name;
  const char* units;
  const char* long_name;
  std::int64_t LinkSample::* value;
};

constexpr auto kCounters = std::to_array<SampledCounter>({
    {"tx_bytes", "bytes", "wire bytes sent in the interval", &LinkSample::tx_bytes},
    {"max_queue_bytes", "bytes", "longest queue in the interval", &LinkSample::max_queue_bytes},
    {"ecn_marks", "1", "packets marked in the interval", &LinkSample::ecn_marks},
    {"drops", "1", "packets dropped in the interval", &LinkSample::drops},
    {"paused_ps", "ps", "time for which the sender was paused in the interval",
     &LinkSample::paused},
});
// The one counter that is known without packets.
constexpr std::size_t kBytesCounter = 0;

}  // namespace

TelemetryWriter::TelemetryWriter(const hdf5::Group& file, std::size_t links)
    : group_(file.add_group("telemetry")),
      links_(links),
      rows_per_block_(std::clamp<std::size_t>(kBlockValues / std::max<std::size_t>(links, 1), 1,
                                              kMostRowsPerBlock)),
      blocks_(kCounters.size()) {}

void TelemetryWriter::add(const TelemetryRow& row) {
  starts_.push_back(row.start);
  ends_.push_back(row.end);
  is_of_flows_ = row.with_packets.has_value();
  if (row.with_packets) {
    add_flow_row(row, *row.with_packets);
  } else {
    add_packet_row(row);
  }
  if (ends_.size() == rows_per_block_) flush();
}

void TelemetryWriter::add_packet_row(const TelemetryRow& row) {
  std::array<std::span<std::int64_t>, kCounters.size()> cells;
  row.links.for_each_busy([&](LinkId link, const LinkSample& sample) {
    for (std::size_t i = 0; i < kCounters.size(); ++i) {
      const std::int64_t value = sample.*kCounters[i].value;
      if (value == 0) continue;
      if (cells[i].empty()) cells[i] = cells_of(i);
      cells[i][link] = value;
    }
  });
}

void TelemetryWriter::add_flow_row(const TelemetryRow& row, std::span<const LinkId> with_packets) {
  const std::span<std::int64_t> sent = cells_of(kBytesCounter);
  row.links.for_each_busy(
      [&](LinkId link, const LinkSample& sample) { sent[link] = sample.tx_bytes; });
  if (with_packets.empty()) return;
  for (std::size_t i = kBytesCounter + 1; i < kCounters.size(); ++i) {
    const std::span<std::int64_t> cells = cells_of(i);
    LinkSamples::Cursor cursor(row.links);
    for (const LinkId link : with_packets) cells[link] = cursor.move_to(link).*kCounters[i].value;
  }
}

std::span<std::int64_t> TelemetryWriter::cells_of(std::size_t counter) {
  std::vector<std::int64_t>& block = blocks_[counter];
  block.reserve(rows_per_block_ * links_);
  block.resize(ends_.size() * links_, fill_of(counter));
  return std::span(block).last(links_);
}

// Most cells of a flow run are unknown, and cells with the fill value are never written.
std::int64_t TelemetryWriter::fill_of(std::size_t counter) const {
  return is_of_flows_ && counter != kBytesCounter ? kUnknown<std::int64_t> : 0;
}

void TelemetryWriter::flush() {
  if (times_.empty()) create_datasets();
  times_[0].append<std::int64_t>(ends_);
  times_[1].append<std::int64_t>(starts_);
  for (std::size_t i = 0; i < counters_.size(); ++i) {
    // Most runs have no drops or pauses most of the time.
    if (blocks_[i].empty()) {
      counters_[i].append_blank(ends_.size());
    } else {
      blocks_[i].resize(ends_.size() * links_, fill_of(i));
      counters_[i].append_sparse(blocks_[i]);
    }
    blocks_[i].clear();
  }
  starts_.clear();
  ends_.clear();
}

// The datasets are created with the first block, so that a short run's chunks are no longer than
// the run.
void TelemetryWriter::create_datasets() {
  const auto create = [this](const Label& label, const hdf5::Layout& layout) {
    hdf5::Dataset dataset = group_.add_dataset(label.name.c_str(), hdf5::Element::int64, layout);
    label.write_to(dataset);
    return dataset;
  };
  const std::size_t rows = std::max<std::size_t>(ends_.size(), 1);
  const std::size_t columns = std::max<std::size_t>(links_, 1);

  times_.push_back(create({"time_ps", "ps", "end of the interval"}, {rows}));
  times_.push_back(create({"start_ps", "ps", "start of the interval"}, {rows}));
  times_[0].make_scale("time_ps");
  times_[1].attach_scales({times_.data()});

  hdf5::Dataset link = create({"link", "1", "row of /links"}, {std::min(columns, kChunkValues)});
  for (std::size_t first = 0; first < links_; first += kChunkValues) {
    std::vector<std::int64_t> numbers(std::min(kChunkValues, links_ - first));
    std::iota(numbers.begin(), numbers.end(), first);
    link.append<std::int64_t>(numbers);
  }
  link.make_scale("link");

  const std::size_t chunks_across = ((rows * columns) + kChunkValues - 1) / kChunkValues;
  const std::size_t chunk_columns =
      std::min((columns + chunks_across - 1) / chunks_across, kMostChunkColumns);
  hdf5::Layout layout{rows, columns, chunk_columns};
  for (std::size_t i = 0; i < kCounters.size(); ++i) {
    Label label{kCounters[i].name, kCounters[i].units, kCounters[i].long_name};
    layout.fill = fill_of(i);
    if (layout.fill != 0) label.unknown = hdf5::Element::int64;
    counters_.push_back(create(label, layout));
    counters_.back().attach_scales({times_.data(), &link});
  }
}

}  // namespace netweave
