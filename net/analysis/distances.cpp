#include "net/analysis/distances.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "core/random.hpp"
#include "net/analysis/inventory.hpp"

namespace netweave {
namespace {

constexpr std::size_t kBatch = 64;
constexpr std::size_t kLeastSteps = 20'000'000;
constexpr std::size_t kStepsPerLink = 200;
// Fetching a node misses the cache, where its neighbours then lie in a row.
constexpr std::size_t kStepsPerVisit = 40;

// A host and its NIC count as one place.
std::vector<NodeId> one_hop_from(const Topology& network, NodeId node) {
  std::vector<NodeId> nodes;
  const auto cross = [&](const Link& link) {
    nodes.push_back(link.dst);
    if (!is_nic(network, link.dst)) return;
    for (const Link& inner : network.links_from(link.dst)) {
      if (network.is_host(inner.dst)) nodes.push_back(inner.dst);
    }
  };
  for (const Link& link : network.links_from(node)) {
    if (network.is_host(node) && is_nic(network, link.dst)) {
      for (const Link& outer : network.links_from(link.dst)) {
        if (!network.is_host(outer.dst)) cross(outer);
      }
    } else if (!network.is_host(link.dst) || !is_nic(network, node)) {
      cross(link);
    }
  }
  return nodes;
}

// Breadth-first searches, 64 at a time with one bit each. Hosts that have the same neighbours are
// equally far from all others, so the first of them stands for the rest.
class Searches {
 public:
  explicit Searches(const Topology& network)
      : network_(network),
        hosts_at_(network.nodes().size()),
        seen_(hosts_at_.size()),
        arriving_(hosts_at_.size()) {
    group_hosts();
    for (NodeId node = 0; node < hosts_at_.size(); ++node) {
      first_neighbour_.push_back(neighbours_.size());
      for (const NodeId next : one_hop_from(network, node)) {
        if (!network.is_host(next) || hosts_at_[next] > 0) neighbours_.push_back(next);
      }
    }
    first_neighbour_.push_back(neighbours_.size());
  }

  Distances run() {
    Random(0, 0, "distances").shuffle(std::span(sources_));
    const std::size_t most_steps = kLeastSteps + (kStepsPerLink * network_.links().size());
    std::span<const NodeId> left = sources_;
    while (!left.empty() && steps_ < most_steps) {
      const std::size_t count = std::min(kBatch, left.size());
      search_from(left.first(count));
      left = left.subspan(count);
    }
    if (pairs_ == 0) return {.is_sampled = !left.empty()};
    return {diameter_, hops_ / pairs_, pairs_ / pairs_tried_, !left.empty()};
  }

 private:
  struct Front {
    NodeId node;
    std::uint64_t searches;
  };

  void group_hosts() {
    std::map<std::vector<NodeId>, NodeId> first_with;
    for (const HostId host : network_.hosts()) {
      const std::vector<NodeId> neighbours = one_hop_from(network_, host);
      // Those in a group must be two hops apart, which takes a switch between them.
      const auto is_host = [this](NodeId node) { return network_.is_host(node); };
      const bool is_alone = neighbours.empty() || std::ranges::any_of(neighbours, is_host);
      const NodeId first = is_alone ? host : first_with.try_emplace(neighbours, host).first->second;
      if (hosts_at_[first]++ == 0) sources_.push_back(first);
    }
  }

  void add_pairs(double pairs, int hops) {
    if (pairs == 0) return;
    pairs_ += pairs;
    hops_ += pairs * hops;
    diameter_ = std::max(diameter_, hops);
  }

  void search_from(std::span<const NodeId> batch) {
    std::ranges::fill(seen_, 0);
    std::vector<Front> fronts;
    for (const NodeId source : batch) {
      seen_[source] = std::uint64_t{1} << fronts.size();
      fronts.push_back({source, seen_[source]});
      const double hosts = hosts_at_[source];
      pairs_tried_ += hosts * static_cast<double>(network_.hosts().size() - 1);
      add_pairs(hosts * (hosts - 1), 2);
    }
    for (int hops = 1; !fronts.empty(); ++hops) {
      const std::vector<NodeId> reached = advance(fronts);
      fronts.clear();
      for (const NodeId node : reached) {
        const std::uint64_t searches = std::exchange(arriving_[node], 0);
        seen_[node] |= searches;
        if (hosts_at_[node] == 0) {
          fronts.push_back({node, searches});
        } else {
          add_pairs(hosts_behind(searches, batch) * hosts_at_[node], hops);
        }
      }
    }
    steps_ += seen_.size() + (kBatch * sources_.size());
  }

  std::vector<NodeId> advance(const std::vector<Front>& fronts) {
    std::vector<NodeId> reached;
    for (const auto& [node, searches] : fronts) {
      const std::size_t count = first_neighbour_[node + 1] - first_neighbour_[node];
      for (const NodeId next : std::span(neighbours_).subspan(first_neighbour_[node], count)) {
        const std::uint64_t fresh = searches & ~seen_[next];
        if (fresh != 0 && arriving_[next] == 0) reached.push_back(next);
        arriving_[next] |= fresh;
      }
      steps_ += kStepsPerVisit + count;
    }
    return reached;
  }

  [[nodiscard]] double hosts_behind(std::uint64_t searches, std::span<const NodeId> batch) const {
    std::uint32_t hosts = 0;
    for (; searches != 0; searches &= searches - 1) {
      hosts += hosts_at_[batch[std::countr_zero(searches)]];
    }
    return hosts;
  }

  const Topology& network_;
  std::vector<std::uint32_t> hosts_at_;  // by node: how many hosts it stands for
  std::vector<NodeId> sources_;
  std::vector<std::size_t> first_neighbour_;
  std::vector<NodeId> neighbours_;
  std::vector<std::uint64_t> seen_;
  std::vector<std::uint64_t> arriving_;
  std::size_t steps_ = 0;
  double pairs_tried_ = 0;
  double pairs_ = 0;
  double hops_ = 0;
  int diameter_ = 0;
};

}  // namespace

Distances measure_distances(const Topology& network) { return Searches(network).run(); }

}  // namespace netweave
