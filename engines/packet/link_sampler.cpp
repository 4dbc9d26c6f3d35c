#include "engines/packet/link_sampler.hpp"

namespace netweave {

void LinkSampler::sample(Time end, SampleRow& row) {
  row.clear();
  sample(end, [&row](LinkId link, const LinkSample& busy) {
    row.links[row.busy.emplace_back(link)] = busy;
  });
}

// A node that has not run can still have a queue or be paused, but then it was busy in the previous
// sample too.
void LinkSampler::sample(Time end, const std::function<void(LinkId, const LinkSample&)>& take) {
  const std::vector<ProcessId>& process_of = fabric_.partition().process_of;
  for (NodeId node = 0; node < process_of.size(); ++node) {
    if (!fabric_.devices()[node]) continue;
    if (!was_busy_[node] && !kernel_.has_run_since(process_of[node], last_end_)) continue;
    Device& device = *fabric_.devices()[node];
    bool is_busy = false;
    for (std::size_t index = 0; index < device.ports().size(); ++index) {
      const auto port = static_cast<PortId>(index);
      if (const LinkSample sample = device.sample(port, end); sample.is_busy()) {
        take(fabric_.topology().link_id(node, port), sample);
        is_busy = true;
      }
    }
    was_busy_[node] = is_busy;
  }
  last_end_ = end;
}

}  // namespace netweave
