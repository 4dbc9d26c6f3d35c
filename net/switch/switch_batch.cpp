// The part of Switch that looks at all of a window's arrivals ahead of their time.
#include "net/routing/flow_hash.hpp"
#include "net/switch/switch.hpp"
#include "net/switch/window_scratch.hpp"

namespace netweave {
namespace {
bool is_whole_packet(const Arrival& arrival) {
  return (arrival.port & kLinkFrameBit) == 0 && !arrival.as<Packet>().is_partly_here;
}
}  // namespace

void Switch::prefetch_queues(std::size_t arrivals) {
  if (arrivals < port_count_) return;
  prefetch_bytes(ports_.data(), port_count_ * sizeof(Port));
  if (const auto slots = store_.slots(); slots.size() <= 2 * arrivals) {
    prefetch_bytes(slots.data(), slots.size_bytes());
    return;
  }
  for (std::size_t port = 0; port < port_count_; ++port) {
    for (unsigned waiting = ports_[port].waiting; waiting != 0; waiting &= waiting - 1)
      prefetch(store_[queue_at(static_cast<PortId>(port), std::countr_zero(waiting)).packets.head]);
  }
}

// Returns each arrival's port, or kOwnPort where on_arrival() has to find it.
std::span<const PortId> Switch::route_ahead(const Batch& batch, const FlowHash& hash) {
  ThreadLocals& own = locals();
  if (!own.window_scratch) own.window_scratch = std::make_shared<WindowScratch>();
  WindowScratch& scratch = *own.window_scratch;
  if (scratch.ports.size() < batch.size()) {
    scratch.ports.resize(2 * batch.size());
    scratch.packets.resize(2 * batch.size());
  }
  const std::span packets = std::span(scratch.packets).first(batch.size());
  bool are_all_whole = true;
  for (std::size_t index = 0; index < packets.size(); ++index) {
    const Packet& packet = *(packets[index] = &batch[index].as<Packet>());
    if (!is_whole_packet(batch[index])) [[unlikely]] {
      are_all_whole = false;
    } else if (packet.extension != kNoId) {
      const std::span<HopRecord> records = own.extensions.hops(packet.extension);
      if (packet.kind == PacketKind::data && packet.switches < records.size())
        prefetch(records[packet.switches]);
    }
  }
  scratch.are_all_routed = are_all_whole && routes_.pick_ports(id(), hash, packets, scratch.ports);
  for (std::size_t index = 0; !scratch.are_all_routed && index < packets.size(); ++index) {
    std::span<const PortId> candidates;
    if (is_whole_packet(batch[index])) candidates = routes_.next_hops(id(), packets[index]->dst);
    scratch.ports[index] = candidates.empty() ? kOwnPort : hash.pick(*packets[index], candidates);
  }
  return scratch.ports;
}

}  // namespace netweave
