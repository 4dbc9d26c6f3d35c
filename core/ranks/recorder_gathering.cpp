// The part of Recorder that works across MPI ranks. Only a node's own rank speaks for it, since
// what runs on every rank records on every rank.
#include "core/error.hpp"
#include "core/ranks/split.hpp"
#include "core/recorder.hpp"

namespace netweave {

void Recorder::check_outputs(const Split& split) const {
  std::string keys;
  for (const auto& counter : outputs_.counters) keys += " " + counter.output.key;
  for (const auto& series : outputs_.series) keys += " " + series.output.key;
  if (const std::string first = split.ranks().of_first(keys); first != keys) {
    throw InputError(
        "--mpi needs each model to ask for its outputs as it reads its settings, but "
        "the first rank has" +
        first + ", and this one has" + keys);
  }
}

void Recorder::gather_samples(const Split& split) {
  if (!split.ranks().are_several()) return;
  for (std::vector<std::vector<SeriesSample>>& by_node : buffers_) {
    batch_.clear();
    for (NodeId node = 0; node < by_node.size(); ++node) {
      if (split.is_here(node))
        batch_.insert(batch_.end(), by_node[node].begin(), by_node[node].end());
      by_node[node].clear();
    }
    split.ranks().gather(batch_);
    for (const SeriesSample& sample : batch_) by_node[sample.node].push_back(sample);
  }
}

void Recorder::gather_counters(const Split& split) {
  if (!split.ranks().are_several()) return;
  for (RecordedOutputs::CounterValues& counter : outputs_.counters) {
    std::vector<std::pair<NodeId, std::int64_t>> values;
    for (NodeId node = 0; node < counter.by_node.size(); ++node) {
      const std::int64_t value = std::exchange(counter.by_node[node], 0);
      if (value != 0 && split.is_here(node)) values.emplace_back(node, value);
    }
    split.ranks().gather(values);
    for (const auto& [node, value] : values) counter.by_node[node] = value;
  }
}

}  // namespace netweave
