#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/ids.hpp"
#include "core/outputs.hpp"
#include "core/units.hpp"

// Where models record their declared outputs. Every node has its own values, and only code that
// runs on that node may record there. So no lock is needed, and threads change no result.
namespace netweave {

// A handle that is cheap to copy. Models get it from Settings::counter.
class Counter {
 public:
  Counter() = default;  // discards what is added
  Counter(std::vector<std::int64_t>& by_node, const std::size_t& nodes, bool keeps_peak)
      : by_node_(&by_node), nodes_(&nodes), keeps_peak_(keeps_peak) {}

  void add(NodeId node, std::int64_t amount = 1) const {
    if (by_node_ == nullptr || node >= *nodes_) return;
    std::int64_t& value = (*by_node_)[node];
    value = keeps_peak_ ? std::max(value, amount) : value + amount;
  }

 private:
  std::vector<std::int64_t>* by_node_ = nullptr;
  const std::size_t* nodes_ = nullptr;  // that are being recorded
  bool keeps_peak_ = false;
};

struct SeriesSample {
  Time time = 0;
  NodeId node = 0;
  std::int64_t label = -1;  // tells a node's ports or connections apart
  double value = 0;
};

// A handle that is cheap to copy. Models get it from Settings::series.
class Series {
 public:
  Series() = default;  // discards what is recorded
  Series(std::vector<std::vector<SeriesSample>>& by_node, const std::size_t& nodes)
      : by_node_(&by_node), nodes_(&nodes) {}

  // A node's buffer is emptied between windows and used again, so it soon stops growing.
  void record(NodeId node, Time now, double value, std::int64_t label = -1) const {
    if (by_node_ == nullptr || node >= *nodes_) return;
    (*by_node_)[node].push_back({now, node, label, value});
  }

 private:
  std::vector<std::vector<SeriesSample>>* by_node_ = nullptr;
  const std::size_t* nodes_ = nullptr;  // that are being recorded
};

// What a run's models have recorded, in the order in which set-up first asked for each output.
struct RecordedOutputs {
  struct CounterValues {
    NamedOutput output;
    std::vector<std::int64_t> by_node = {};

    // The sum over the nodes or, of a peak, the largest.
    [[nodiscard]] std::int64_t total() const;
  };
  // Statistics of a series' values, leaving out NaN.
  struct SeriesStatistics {
    NamedOutput output;
    std::int64_t samples = 0;
    double sum = 0;
    std::optional<double> min = {};
    std::optional<double> max = {};
  };

  // Returns nothing if no model keeps that counter.
  [[nodiscard]] std::optional<std::int64_t> total(std::string_view key) const;

  // Handles point into these, so their elements must not move.
  std::deque<CounterValues> counters;
  std::deque<SeriesStatistics> series;
};

class Split;

// Holds the outputs of one run.
class Recorder {
 public:
  using SampleSink = std::function<void(const NamedOutput&, std::span<const SeriesSample>)>;

  // Models call these during set-up. Requests with the same key share their values.
  Counter counter(const NamedOutput& output);
  Series series(const NamedOutput& output);
  // Until this is called, what is recorded is discarded.
  void set_node_count(std::size_t nodes);
  // While it is off, what is recorded is discarded too.
  void set_recording(bool is_on) { recorded_nodes_ = is_on ? nodes_ : 0; }

  // Gives `sink` each series' new samples, in time order. It may be called only between windows.
  void take_samples(const SampleSink& sink);
  // All MPI ranks call these. The first throws an InputError unless all have the same outputs, and
  // the others move the values of every node to the first rank.
  void check_outputs(const Split& split) const;
  void gather_samples(const Split& split);
  void gather_counters(const Split& split);
  // The series' statistics cover the samples that have been taken.
  [[nodiscard]] const RecordedOutputs& outputs() const { return outputs_; }

 private:
  std::size_t nodes_ = 0;
  std::size_t recorded_nodes_ = 0;
  RecordedOutputs outputs_;
  std::deque<std::vector<std::vector<SeriesSample>>> buffers_;  // by series, then by node
  std::vector<SeriesSample> batch_;
};

}  // namespace netweave
