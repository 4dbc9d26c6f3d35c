// The part of Host that fetches state into the cache ahead of its events. It changes nothing.
#include "transport/host.hpp"

namespace netweave {
namespace {
constexpr int kLinesOfRecords = 6;  // about a window's packets
}  // namespace

void Host::prefetch_for(const Arrival& arrival, int depth) const {
  if ((arrival.port & kLinkFrameBit) != 0) return;
  const auto& packet = arrival.as<Packet>();
  if (packet.connection >= table_.connections.size()) return;
  const Connection& connection = table_.connections[packet.connection];
  if (depth == 0) {
    prefetch(connection);
  } else if (packet.kind == PacketKind::data) {
    if (depth == 1 && connection.dst == id() && connection.receiver) prefetch(*connection.receiver);
  } else if (connection.src == id() && connection.sender) {
    depth == 1 ? prefetch(*connection.sender) : connection.sender->prefetch_parts();
  }
}

void Host::prefetch_state(int depth) const {
  if (depth == 0 && !ports_.empty()) prefetch_first_port();
  if (last_sent_ != kNoId) {
    const Connection& connection = table_.connections[last_sent_];
    if (depth == 0) {
      prefetch_bytes(&connection, 2 * kCacheLine);
    } else if (connection.sender) {
      depth == 1 ? prefetch(*connection.sender)
                 : connection.sender->prefetch_parts(kLinesOfRecords);
    }
  }
  if (last_received_ != kNoId) {
    const Connection& connection = table_.connections[last_received_];
    if (depth == 0) {
      prefetch(connection);
    } else if (connection.receiver) {
      depth == 1 ? prefetch(*connection.receiver) : connection.receiver->prefetch_parts();
    }
  }
}

// Their records were written a round trip ago, and by other nodes.
void Host::prefetch_extensions(const Batch& batch) const {
  for (std::size_t index = 0; index < batch.size(); ++index) {
    const Arrival& arrival = batch[index];
    const auto& packet = arrival.as<Packet>();
    if ((arrival.port & kLinkFrameBit) != 0) continue;
    if (packet.extension == kNoId) return;  // and most likely no other has one
    const Extensions& extensions = locals().extensions;
    prefetch(extensions.header(packet.extension).start());
    const std::span<const HopRecord> records = extensions.hops(packet.extension);
    if (packet.is_reply()) prefetch_bytes(records.data(), records.size_bytes());
  }
}

}  // namespace netweave
