#include "core/recorder.hpp"

#include <cmath>
#include <numeric>

namespace netweave {
namespace {

auto find_output(auto& entries, std::string_view key) {
  return std::ranges::find_if(entries,
                              [key](const auto& entry) { return entry.output.key == key; });
}

}  // namespace

std::int64_t RecordedOutputs::CounterValues::total() const {
  if (output.declaration->kind != OutputKind::peak)
    return std::accumulate(by_node.begin(), by_node.end(), std::int64_t{0});
  return by_node.empty() ? 0 : std::ranges::max(by_node);
}

std::optional<std::int64_t> RecordedOutputs::total(std::string_view key) const {
  const auto found = find_output(counters, key);
  return found == counters.end() ? std::nullopt : std::optional(found->total());
}

Counter Recorder::counter(const NamedOutput& output) {
  const auto found = find_output(outputs_.counters, output.key);
  auto& values = found != outputs_.counters.end()
                     ? *found
                     : outputs_.counters.emplace_back(RecordedOutputs::CounterValues{output});
  values.by_node.resize(nodes_);
  return {values.by_node, recorded_nodes_, output.declaration->kind == OutputKind::peak};
}

Series Recorder::series(const NamedOutput& output) {
  const auto found = find_output(outputs_.series, output.key);
  if (found != outputs_.series.end())
    return {buffers_[found - outputs_.series.begin()], recorded_nodes_};
  outputs_.series.push_back({output});
  return {buffers_.emplace_back(nodes_), recorded_nodes_};
}

void Recorder::set_node_count(std::size_t nodes) {
  nodes_ = recorded_nodes_ = nodes;
  for (auto& counter : outputs_.counters) counter.by_node.resize(nodes);
  for (auto& by_node : buffers_) by_node.resize(nodes);
}

void Recorder::take_samples(const SampleSink& sink) {
  for (std::size_t index = 0; index < buffers_.size(); ++index) {
    batch_.clear();
    for (std::vector<SeriesSample>& buffer : buffers_[index]) {
      batch_.insert(batch_.end(), buffer.begin(), buffer.end());
      buffer.clear();
    }
    // In this order the sum is the same however the run was cut into batches.
    std::ranges::stable_sort(batch_, {}, &SeriesSample::time);
    RecordedOutputs::SeriesStatistics& series = outputs_.series[index];
    for (const SeriesSample& sample : batch_) {
      if (std::isnan(sample.value)) continue;
      ++series.samples;
      series.sum += sample.value;
      series.min = std::min(series.min.value_or(sample.value), sample.value);
      series.max = std::max(series.max.value_or(sample.value), sample.value);
    }
    sink(series.output, batch_);
  }
}

}  // namespace netweave
