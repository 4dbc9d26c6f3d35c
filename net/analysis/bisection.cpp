#include "net/analysis/bisection.hpp"

#include <algorithm>
#include <ranges>

#include "core/random.hpp"
#include "net/analysis/inventory.hpp"
#include "net/analysis/min_cut.hpp"

namespace netweave {
namespace {

constexpr double kRounding = 1e-9;

double rate_of(const Link& link) { return static_cast<double>(link.spec.rate); }

// Traffic that leaves each host for the top of the fabric, split at each node by the rates of the
// links that lead further from the hosts.
class Ascent {
 public:
  explicit Ascent(const Topology& network)
      : network_(network),
        order_(network.hosts().begin(), network.hosts().end()),
        level_(network.nodes().size(), kNoId),
        up_rate_(level_.size()) {
    for (const HostId host : order_) level_[host] = 0;
    // NOLINTNEXTLINE(modernize-loop-convert): it grows
    for (std::size_t next = 0; next < order_.size(); ++next) {
      for (const Link& link : network.links_from(order_[next])) {
        if (level_[link.dst] == kNoId) {
          level_[link.dst] = level_[link.src] + 1;
          order_.push_back(link.dst);
        }
        if (climbs(link)) up_rate_[link.src] += rate_of(link);
      }
    }
  }

  // Whether every host's traffic reaches the top switches in the same shares, as in a folded Clos.
  // Each top switch gets a random mark, and hosts with equal shares see equal means of them.
  [[nodiscard]] bool is_even() const {
    std::vector<double> mark(level_.size());
    Random random(0, 0, "marks");
    for (const NodeId node : order_ | std::views::reverse) {
      if (up_rate_[node] == 0) mark[node] = random.uniform();
      for (const Link& link : network_.links_from(node)) {
        if (climbs(link)) mark[node] += mark[link.dst] * rate_of(link) / up_rate_[node];
      }
    }
    return std::ranges::all_of(network_.hosts(), [&](HostId host) {
      return up_rate_[host] > 0 && std::abs(mark[host] - mark[order_.front()]) < kRounding;
    });
  }

  // Load over capacity at its worst, when all hosts send at their full rates.
  struct Strain {
    double anywhere = 1;
    double at_nics = 1;  // above 1 where hosts share them
  };
  [[nodiscard]] Strain strain() const {
    Strain worst;
    std::vector<double> load(level_.size());
    for (const HostId host : network_.hosts()) load[host] = up_rate_[host];
    for (const NodeId node : order_) {
      if (up_rate_[node] == 0) continue;
      const double strain = load[node] / up_rate_[node];
      worst.anywhere = std::max(worst.anywhere, strain);
      if (!is_switch(network_, node)) worst.at_nics = std::max(worst.at_nics, strain);
      for (const Link& link : network_.links_from(node)) {
        if (climbs(link)) load[link.dst] += strain * rate_of(link);
      }
    }
    return worst;
  }

  [[nodiscard]] double slowest_host() const {
    double slowest = up_rate_[order_.front()];
    for (const HostId host : network_.hosts()) slowest = std::min(slowest, up_rate_[host]);
    return slowest;
  }

 private:
  [[nodiscard]] bool climbs(const Link& link) const { return level_[link.dst] > level_[link.src]; }

  const Topology& network_;
  std::vector<NodeId> order_;  // level by level
  std::vector<std::uint32_t> level_;
  std::vector<double> up_rate_;
};

double mean_host_rate(const Topology& network) {
  double all = 0;
  for (const Link& link : network.links()) {
    if (is_cable(network, link) && !is_switch(network, link.src)) all += rate_of(link);
  }
  return all / static_cast<double>(network.hosts().size());
}

}  // namespace

Bisection measure_bisection(const Topology& network, std::span<const HostId> half) {
  const std::size_t hosts = network.hosts().size();
  const std::size_t pairs = hosts / 2;
  if (pairs == 0) return {.is_exact = true};
  const double rate = min_cut(network, half.empty() ? network.hosts().first(pairs) : half);
  if (rate == 0) return {.is_exact = true};

  const Ascent ascent(network);
  if (!ascent.is_even()) {
    return {rate, hosts == 2, static_cast<double>(pairs) * mean_host_rate(network) / rate};
  }
  // Any pairing of hosts can go up by those shares and come down by them, so no cut is narrower.
  const Ascent::Strain strain = ascent.strain();
  const double least = static_cast<double>(pairs) * ascent.slowest_host() / strain.anywhere;
  return {rate, hosts == 2 || rate <= least * (1 + kRounding), strain.anywhere / strain.at_nics};
}

}  // namespace netweave
