#include "net/topology.hpp"

#include <algorithm>
#include <numeric>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace netweave {

void check_port_count(std::string_view node, std::int64_t ports) {
  if (ports > kMostPorts)
    throw ValueError(fmt::format("{} has {} ports; the limit is {}", node, ports, kMostPorts));
}

Topology::Topology(std::vector<NodeSpec> nodes, const std::vector<Cable>& cables,
                   std::shared_ptr<const CircuitTable> circuits)
    : nodes_(std::move(nodes)),
      first_link_(nodes_.size() + 1),
      island_(nodes_.size(), kNoId),
      circuits_(std::move(circuits)) {
  for (const Cable& cable : cables) {
    ++first_link_[cable.one + 1];
    ++first_link_[cable.other + 1];
  }
  for (NodeId node = 0; node < nodes_.size(); ++node) {
    if (is_host(node)) hosts_.push_back(node);
    check_port_count(name(node), first_link_[node + 1]);
  }
  std::partial_sum(first_link_.begin(), first_link_.end(), first_link_.begin());

  std::vector<PortId> ports_used(nodes_.size());
  for (const auto& [one, other, given] : cables) {
    const LinkSpec& spec = shared_spec(given);
    const PortId near = ports_used[one]++;
    const PortId far = ports_used[other]++;
    const Link link(one, other, near, far, spec);
    if (links_.empty()) links_.assign(2 * cables.size(), link);
    links_[link_id(one, near)] = link;
    links_[link_id(other, far)] = {other, one, far, near, spec};
  }
  find_islands();
}

// Cables come in runs of a few kinds, so only the latest specs are searched.
const LinkSpec& Topology::shared_spec(const LinkSpec& spec) {
  constexpr std::size_t kSearched = 8;
  for (const auto& known : std::span(specs_).last(std::min(specs_.size(), kSearched))) {
    if (*known == spec) return *known;
  }
  return *specs_.emplace_back(std::make_unique<const LinkSpec>(spec));
}

// No search passes through a host.
void Topology::find_islands() {
  std::vector<NodeId> frontier;
  const auto reach = [&](NodeId node, NodeId root) {
    if (is_host(node) || island_[node] != kNoId) return;
    island_[node] = root;
    frontier.push_back(node);
  };
  for (NodeId root = 0; root < nodes_.size(); ++root) {
    for (reach(root, root); !frontier.empty();) {
      const NodeId node = frontier.back();
      frontier.pop_back();
      for (const Link& link : links_from(node)) reach(link.dst, root);
    }
  }
}

Topology::Topology(Topology&&) noexcept = default;
Topology& Topology::operator=(Topology&&) noexcept = default;
Topology::~Topology() = default;

std::optional<NodeId> Topology::find(std::string_view name) const {
  auto found = std::ranges::find(nodes_, name, &NodeSpec::name);
  if (found == nodes_.end()) {
    found = std::ranges::find(nodes_, lower_case(name),
                              [](const NodeSpec& node) { return lower_case(node.name); });
  }
  if (found == nodes_.end()) return std::nullopt;
  return static_cast<NodeId>(found - nodes_.begin());
}

bool Topology::connects(HostId one, HostId other) const {
  for (const Link& out : links_from(one)) {
    if (out.dst == other) return true;
    if (is_host(out.dst)) continue;
    for (const Link& in : links_from(other)) {
      if (island_[in.dst] == island_[out.dst]) return true;
    }
  }
  return false;
}

}  // namespace netweave
