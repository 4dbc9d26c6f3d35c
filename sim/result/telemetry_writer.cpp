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

}  // namespace

TelemetryWriter::TelemetryWriter(const hdf5::Group& file, std::size_t links)
    : group_(file.add_group("telemetry")),
      links_(links),
      rows_per_block_(std::clamp<std::size_t>(kBlockValues / std::max<std::size_t>(links, 1), 1,
                                              kMostRowsPerBlock)),
      blocks_(kCounters.size()) {}

void TelemetryWriter::add(const TelemetryRow& row) {
  if (row.links.size() != links_) throw std::logic_error("a telemetry row lacks links");
  const std::size_t first = ends_.size() * links_;
  starts_.push_back(row.start);
  ends_.push_back(row.end);
  const auto keep = [&](std::size_t link) {
    for (std::size_t i = 0; i < kCounters.size(); ++i) {
      const std::int64_t value = row.links[link].*kCounters[i].value;
      if (value == 0) continue;
      blocks_[i].reserve(rows_per_block_ * links_);
      blocks_[i].resize(first + links_);
      blocks_[i][first + link] = value;
    }
  };
  if (row.busy) {
    std::ranges::for_each(*row.busy, keep);
  } else {
    for (std::size_t link = 0; link < links_; ++link) keep(link);
  }
  if (ends_.size() == rows_per_block_) flush();
}

void TelemetryWriter::flush() {
  if (times_.empty()) create_datasets();
  times_[0].append<std::int64_t>(ends_);
  times_[1].append<std::int64_t>(starts_);
  for (std::size_t i = 0; i < counters_.size(); ++i) {
    // Most runs have no drops or pauses most of the time.
    if (blocks_[i].empty()) {
      counters_[i].append_zeros(ends_.size());
    } else {
      blocks_[i].resize(ends_.size() * links_);
      counters_[i].append_sparse(blocks_[i], chunk_columns_);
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
  std::vector<std::int64_t> numbers(links_);
  std::iota(numbers.begin(), numbers.end(), 0);
  link.append<std::int64_t>(numbers);
  link.make_scale("link");

  const std::size_t chunks_across = ((rows * columns) + kChunkValues - 1) / kChunkValues;
  chunk_columns_ = std::min((columns + chunks_across - 1) / chunks_across, kMostChunkColumns);
  const hdf5::Layout layout{rows, columns, chunk_columns_};
  for (const SampledCounter& counter : kCounters) {
    counters_.push_back(create({counter.name, counter.units, counter.long_name}, layout));
    counters_.back().attach_scales({times_.data(), &link});
  }
}

}  // namespace netweave
