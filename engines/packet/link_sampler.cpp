#include "engines/packet/link_sampler.hpp"

namespace netweave {

// A node that has not run can still have a queue or be paused, but then it was busy in the previous
// sample too.
LinkSamples LinkSampler::sample(Time end) {
  LinkSamples row;
  const std::vector<ProcessId>& process_of = fabric_.partition().process_of;
  for (NodeId node = 0; node < process_of.size(); ++node) {
    if (!fabric_.devices()[node]) continue;
    if (!was_busy_[node] && !kernel_.has_run_since(process_of[node], last_end_)) continue;
    Device& device = *fabric_.devices()[node];
    bool is_busy = false;
    for (std::size_t index = 0; index < device.ports().size(); ++index) {
      const auto port = static_cast<PortId>(index);
      if (const LinkSample sample = device.sample(port, end); sample.is_busy()) {
        row.add(fabric_.topology().link_id(node, port), sample);
        is_busy = true;
      }
    }
    was_busy_[node] = is_busy;
  }
  last_end_ = end;
  return row;
}

}  // namespace netweave
