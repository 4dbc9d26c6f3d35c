#include "collectives/communicator.hpp"

#include <algorithm>
#include <iterator>

namespace netweave {

Communicator::Communicator(std::vector<HostId> hosts, const Algorithm& algorithm, Bytes chunk,
                           std::uint32_t first_tag)
    : hosts_(std::move(hosts)),
      algorithm_(&algorithm),
      chunk_(chunk),
      first_tag_(first_tag),
      outgoing_(size()),
      timeline_(size()) {}

Communicator::Cost Communicator::announce(Rank rank, const Call& call) {
  const auto plan = schedule(rank, call);
  if (!plan) return {};
  std::vector<Rank>& known = outgoing_[rank].destinations;
  const std::int64_t before = std::ssize(known);
  if (const std::vector<Rank> needed = plan->destinations(); needed != known) {
    std::vector<Rank> both;
    both.reserve(std::max(known.size(), needed.size()));
    std::ranges::set_union(known, needed, std::back_inserter(both));
    known = std::move(both);
  }
  return {plan->bytes_sent(), std::ssize(known) - before};
}

void Communicator::connect(Network& network) {
  for (Rank from = 0; from < size(); ++from) {
    auto& [destinations, connections] = outgoing_[from];
    connections.reserve(destinations.size());
    for (const Rank to : destinations) {
      connections.push_back(network.connect({host(from), host(to), first_tag_ + from}));
    }
  }
}

std::unique_ptr<Schedule> Communicator::schedule(Rank rank, const Call& call) const {
  if (size() == 1 || call.size == 0) return nullptr;
  return algorithm_->schedule({call, size(), rank, chunk_});
}

ConnectionId Communicator::connection(Rank from, Rank to) const {
  const auto& [destinations, connections] = outgoing_[from];
  return connections.at(std::ranges::lower_bound(destinations, to) - destinations.begin());
}

std::optional<Rank> Communicator::sender_of(std::uint32_t tag) const {
  if (tag < first_tag_ || tag - first_tag_ >= size()) return std::nullopt;
  return tag - first_tag_;
}

}  // namespace netweave
