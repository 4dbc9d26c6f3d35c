#include "net/scheduled/reachability.hpp"

#include <algorithm>
#include <utility>

namespace netweave {
namespace {

// In place of a switch's share.
constexpr float kLeadsElsewhere = -1;
constexpr float kNotWorkedOut = -2;

}  // namespace

Reachability::Reachability(const ScheduledLayout& layout, std::span<const LinkFault> faults,
                           Time delay)
    : layout_(layout),
      topology_(layout.plan().topology()),
      has_faults_(topology_.nodes().size()),
      shares_(layout.targets().size()) {
  for (const LinkFault& fault : faults) {
    const bool is_down = fault.effect == LinkFault::Effect::down;
    const auto [from, until] = fault.period;
    const Period period{from == 0 ? 0 : from + delay, until == kForever ? until : until + delay};
    if ((!is_down && fault.effect != LinkFault::Effect::degrade) || period.from >= until) continue;
    const Link& link = topology_.links()[fault.link];
    known_.emplace(fault.link, Known{period, is_down ? 0 : fault.rate});
    // A link that works only one way is taken down.
    if (is_down) known_.emplace(topology_.link_id(link.dst, link.dst_port), Known{period, 0});
    has_faults_[link.src] = has_faults_[link.dst] = true;
    changes_.insert(changes_.end(), {period.from, period.until});
  }
  std::ranges::sort(changes_);
}

Time Reachability::next_change(Time now) const {
  const auto next = std::ranges::upper_bound(changes_, now);
  return next == changes_.end() ? kForever : *next;
}

double Reachability::rate_of(const Link& link, Time now) const {
  Rate rate = link.spec.rate;
  if (!has_faults_[link.src]) return static_cast<double>(rate);
  const auto [first, last] = known_.equal_range(topology_.link_id(link.src, link.src_port));
  for (const auto& [id, known] : std::ranges::subrange(first, last)) {
    if (known.period.contains(now)) rate = std::min(rate, known.rate);
  }
  return static_cast<double>(rate);
}

bool Reachability::is_up(NodeId node, PortId port, Time now) const {
  return rate_of(topology_.links_from(node)[port], now) > 0;
}

bool Reachability::weigh_ports(NodeId node, std::uint32_t target, Time now,
                               std::vector<double>& by_port) {
  const std::span<const Link> links = layout_.plan().network().links_from(node);
  by_port.assign(links.size(), 0);
  if (layout_.targets()[target].leaf == node) return true;
  if (layout_.targets()[target].is_only_leaf && (changes_.empty() || now < changes_.front())) {
    for (const Link& link : links) by_port[link.src_port] = static_cast<double>(link.spec.rate);
    return true;
  }
  const std::scoped_lock lock(mutex_);
  if (next_change(std::exchange(now_, now)) != next_change(now)) {
    for (std::vector<float>& shares : shares_) shares.clear();
  }
  return weigh(node, target, by_port) > 0;
}

// Returns the share of its healthy capacity that the node has left towards the target. The links to
// one neighbour carry what they can, or what that neighbour can pass on if that is less.
double Reachability::weigh(NodeId node, std::uint32_t target, std::vector<double>& by_port) {
  const std::span<const Link> links = topology_.links_from(node);
  const std::span<const PortId> ports =
      layout_.plan().network_routes().next_hops(node, layout_.targets()[target].host);
  double healthy = 0;
  double left = 0;
  for (const PortId port : ports) {
    const Link& link = links[port];
    const double onward =
        link.spec.cells.is_used() ? share_left(link.dst, target) : kLeadsElsewhere;
    if (onward < 0) continue;
    auto bundle_healthy = static_cast<double>(link.spec.rate);
    double bundle_left = rate_of(link, now_);
    for (const PortId twin : has_faults_[node] ? ports : ports.first(0)) {
      if (twin == port || links[twin].dst != link.dst) continue;
      bundle_healthy += static_cast<double>(links[twin].spec.rate);
      bundle_left += rate_of(links[twin], now_);
    }
    healthy += static_cast<double>(link.spec.rate);
    if (bundle_left == 0) continue;
    const double weight =
        rate_of(link, now_) * std::min(1.0, onward * bundle_healthy / bundle_left);
    left += weight;
    if (!by_port.empty()) by_port[port] = weight;
  }
  return healthy > 0 ? left / healthy : kLeadsElsewhere;
}

float Reachability::share_left(NodeId node, std::uint32_t target) {
  std::vector<float>& shares = shares_[target];
  if (shares.empty()) {
    const auto& [leaf, host, is_only_leaf] = layout_.targets()[target];
    shares.assign(layout_.switches().size(), kNotWorkedOut);
    for (const ScheduledLayout::Exit& exit : layout_.exits(host))
      shares[layout_.index_of(exit.leaf)] =
          leaf == kNoId || leaf == exit.leaf ? 1 : kLeadsElsewhere;
  }
  float& share = shares[layout_.index_of(node)];
  if (share == kNotWorkedOut) {
    std::vector<double> unwanted;
    share = static_cast<float>(weigh(node, target, unwanted));
  }
  return share;
}

}  // namespace netweave
