#include <algorithm>

#include "core/format.hpp"
#include "net/circuits/circuit_routes.hpp"
#include "net/routing/flow_hash.hpp"

// As in RotorLB (Mellette et al., "RotorNet", SIGCOMM 2017), data waits for the direct circuit as
// far as that can carry it, and the rest goes by way of a third block. The switch judges by its own
// queues, where RotorLB exchanges offers.
namespace netweave {
namespace {

struct TwoHopRule {
  FlowHash hash;
  double bias;
  std::optional<Bytes> threshold;
};

class TwoHop final : public RoutingPolicy {
 public:
  TwoHop(const TwoHopRule& rule, const CircuitTable& table, const SwitchView& view)
      : table_(table),
        routes_(view.routes),
        ports_(view.ports),
        id_(view.id),
        hash_(rule.hash.at(view)),
        bias_(rule.bias),
        threshold_(static_cast<double>(rule.threshold.value_or(usual_threshold(table, view)))),
        turns_(ports_.size()) {}

  PortId choose(const Packet& packet, std::span<const PortId> candidates, Time /*now*/) override {
    // Replies keep their order, and a probe its path.
    return packet.kind == PacketKind::data ? emptiest(candidates) : hash_.pick(packet, candidates);
  }

  PortId steer(Packet& packet, std::span<const PortId> candidates, Time now) override {
    const PortId direct = RoutingPolicy::steer(packet, candidates, now);
    const double excess = static_cast<double>(ports_[direct].queue_bytes) - threshold_;
    if (excess <= 0 || packet.kind != PacketKind::data || packet.has_detoured() ||
        !is_optical(direct) || table_.block_of[packet.src] != table_.block_of[id_])
      return direct;
    const std::optional<PortId> detour = to_next_neighbour(table_.block_of[ports_[direct].peer]);
    if (!detour || excess <= bias_ * static_cast<double>(ports_[*detour].queue_bytes))
      return direct;
    packet.note_detour();
    return *detour;
  }

 private:
  // What a circuit carries in one cycle, or else a few packets.
  static Bytes usual_threshold(const CircuitTable& table, const SwitchView& view) {
    constexpr Bytes kPackets = 8;
    if (table.period == 0 || table.cables.empty()) return kPackets * view.largest_packet;
    return std::llround(table.duty(table.cables.front()) *
                        static_cast<double>(bytes_in(table.period, table.link.rate)));
  }

  [[nodiscard]] bool is_optical(PortId port) const { return table_.find(id_, port) != nullptr; }

  // Equally short queues take turns.
  PortId emptiest(std::span<const PortId> ports) {
    const std::size_t first = turns_[ports.front()]++;
    PortId best = ports[first % ports.size()];
    for (std::size_t step = 1; step < ports.size(); ++step) {
      const PortId port = ports[(first + step) % ports.size()];
      if (ports_[port].queue_bytes < ports_[best].queue_bytes) best = port;
    }
    return best;
  }

  // The blocks take turns, as far as the routes of the moment have a circuit to them.
  std::optional<PortId> to_next_neighbour(std::uint32_t avoided) {
    const auto blocks = static_cast<std::uint32_t>(table_.first_host.size());
    for (std::uint32_t tries = 0; tries < blocks; ++tries) {
      block_ = (block_ + 1) % blocks;
      if (block_ == avoided || block_ == table_.block_of[id_]) continue;
      const std::span<const PortId> ports = routes_.next_hops(id_, table_.first_host[block_]);
      if (!ports.empty() && is_optical(ports.front()) &&
          table_.block_of[ports_[ports.front()].peer] == block_)
        return emptiest(ports);
    }
    return std::nullopt;
  }

  const CircuitTable& table_;
  const Routes& routes_;
  std::span<const Port> ports_;
  NodeId id_;
  FlowHash hash_;
  double bias_;
  double threshold_;
  std::vector<std::uint32_t> turns_;  // by the first port of a set
  std::uint32_t block_ = 0;
};

RoutingScheme make_two_hop(const Settings& settings, const Topology& topology,
                           const Routes& routes) {
  const auto* blocks = dynamic_cast<const CircuitRoutes*>(&routes);
  if (blocks == nullptr || dynamic_cast<const SliceRoutes*>(blocks) != nullptr)
    settings.fail("kind", "'two_hop' needs the topology rotor or optical_pods; try 'auto'");
  const CircuitTable& table = *topology.circuits();
  const TwoHopRule rule{
      FlowHash(settings.section("hash")), settings.number("bias"),
      settings.has("threshold") ? std::optional(settings.size("threshold")) : std::nullopt};
  RoutingScheme scheme{.reordering = Reordering::per_packet,
                       .create = [rule, &table](const SwitchView& view) {
                         return std::make_unique<TwoHop>(rule, table, view);
                       }};
  if (table.first_host.size() < 3) return scheme;
  scheme.channels = {.data = blocks->minimal_channels() + 1, .replies = blocks->minimal_channels()};
  scheme.steers = true;
  scheme.most_hops = routes.most_hops() + 1;
  return scheme;
}

const Registration<RoutingMaker> two_hop_routing{
    {.category = "routing",
     .kind = "two_hop",
     .help = "Circuits: a data packet goes straight to its block or, if too much waits for that "
             "circuit, by way of a third, in the manner of RotorLB.",
     .parameters = {{"bias", Type::number, "2",
                     "A packet detours when the direct queue exceeds this times the detour's, plus "
                     "threshold",
                     "0..1e6"},
                    {"threshold", Type::size, "auto",
                     "Auto is what a rotating circuit carries in a cycle, or else 8 packets",
                     "0..1GB"}}},
    make_two_hop};

}  // namespace
}  // namespace netweave
