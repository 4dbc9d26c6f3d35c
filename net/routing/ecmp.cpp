#include <set>

#include "net/routing/flow_hash.hpp"
#include "net/topologies/server.hpp"

namespace netweave {
namespace {

class Ecmp final : public RoutingPolicy {
 public:
  explicit Ecmp(const FlowHash& hash) : hash_(hash) {}

  PortId choose(const Packet& packet, std::span<const PortId> candidates, Time /*now*/) override {
    return hash_.pick(packet, candidates);
  }
  [[nodiscard]] const FlowHash* only_hash() const override { return &hash_; }

 private:
  FlowHash hash_;
};

// Each port of a NIC has an address of its own, so a choice among them is the sender's and not a
// hash. The remainder of the entropy stands for the address.
class EcmpBesideNics final : public RoutingPolicy {
 public:
  EcmpBesideNics(const FlowHash& hash, std::vector<bool> is_nic_port)
      : hash_(hash), is_nic_port_(std::move(is_nic_port)) {}

  PortId choose(const Packet& packet, std::span<const PortId> candidates, Time /*now*/) override {
    return is_nic_port_[candidates.front()] ? candidates[packet.entropy % candidates.size()]
                                            : hash_.pick(packet, candidates);
  }

 private:
  FlowHash hash_;
  std::vector<bool> is_nic_port_;  // at either end
};

std::unique_ptr<RoutingPolicy> policy_at(NodeId node, const Topology& topology,
                                         const FlowHash& hash) {
  const auto is_nic = [&](NodeId each) {
    return topology.is_host(each) || topology.nodes()[each].tier == kNicTier;
  };
  std::vector<bool> is_nic_port;
  std::set<NodeId> nics;
  bool has_choice = is_nic(node);
  for (const Link& link : topology.links_from(node)) {
    is_nic_port.push_back(is_nic(node) || is_nic(link.dst));
    has_choice |= is_nic(link.dst) && !nics.insert(link.dst).second;
  }
  if (!has_choice) return std::make_unique<Ecmp>(hash);
  return std::make_unique<EcmpBesideNics>(hash, std::move(is_nic_port));
}

RoutingScheme make(const Settings& settings, const Topology& topology, const Routes& /*routes*/) {
  return {.create = [&topology, hash = FlowHash(settings.section("hash"))](const SwitchView& view) {
    return policy_at(view.id, topology, hash.at(view));
  }};
}

const Registration<RoutingMaker> ecmp{
    {.category = "routing", .kind = "ecmp", .help = "By a hash of the header."}, make};

const Registration<RoutingMaker> minimal{
    {.category = "routing",
     .kind = "minimal",
     .help = "ECMP by its name on the dragonflies, whose minimal routes cross one global link."},
    make};

}  // namespace
}  // namespace netweave
