#include "net/routing/group_routes.hpp"
#include "net/routing/queue_grades.hpp"

namespace netweave {
namespace {

class Adaptive final : public RoutingPolicy {
 public:
  Adaptive(const FlowHash& hash, QueueGrades grades) : hash_(hash), grades_(std::move(grades)) {}

  PortId choose(const Packet& packet, std::span<const PortId> candidates, Time now) override {
    // Replies keep their order, and a probe its path.
    if (packet.kind != PacketKind::data) return hash_.pick(packet, candidates);
    return grades_.best(candidates, now);
  }

 private:
  FlowHash hash_;
  QueueGrades grades_;
};

RoutingScheme make(const Settings& settings, const Topology& topology, const Routes& routes) {
  if (dynamic_cast<const GroupRoutes*>(&routes) != nullptr) {
    return routing_as("progressive", settings, topology, routes);
  }
  return {.reordering = Reordering::per_packet,
          .create = [hash = FlowHash(settings.section("hash")),
                     scale = QueueGrades::Scale(settings)](const SwitchView& view) {
            return std::make_unique<Adaptive>(hash.at(view), QueueGrades(scale, view));
          }};
}

const Registration<RoutingMaker> registration{
    {.category = "routing",
     .kind = "adaptive",
     .help = "Each data packet takes a port with one of the shortest queues, as last graded. On "
             "the dragonflies it is progressive.",
     .parameters = QueueGrades::Scale::with_keys({})},
    make};

}  // namespace
}  // namespace netweave
