#include "net/routing/flow_hash.hpp"

namespace netweave {
namespace {

class Ecmp final : public RoutingPolicy {
 public:
  explicit Ecmp(const FlowHash& hash) : hash_(hash) {}

  PortId choose(const Packet& packet, std::span<const PortId> candidates, Time /*now*/) override {
    return hash_.pick(packet, candidates);
  }

 private:
  FlowHash hash_;
};

RoutingScheme make(const Settings& settings, const Topology& /*topology*/,
                   const Routes& /*routes*/) {
  return {.create = [hash = FlowHash(settings.section("hash"))](const SwitchView& view) {
    return std::make_unique<Ecmp>(hash.at(view));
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
