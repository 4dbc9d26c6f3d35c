#include "engines/packet/reuse/host_bytes.hpp"

#include <algorithm>

#include "core/fine_time.hpp"

namespace netweave {
namespace {

using ByHost = std::map<NodeId, Bytes>;

std::optional<double> share_at(NodeId node, const ByHost& part, const ByHost& whole) {
  const auto all = whole.find(node);
  if (all == whole.end()) return std::nullopt;
  return static_cast<double>(part.at(node)) / static_cast<double>(all->second);
}

bool is_far_short(const ByHost& counted, const ByHost& due) {
  constexpr Bytes kTwentieth = 20;
  return std::ranges::any_of(due, [&](const auto& host) {
    const auto found = counted.find(host.first);
    return found == counted.end() || found->second < host.second - (host.second / kTwentieth);
  });
}

Bytes raised(Bytes bytes, NodeId node, const ByHost& counted, const ByHost& due) {
  const auto found = due.find(node);
  const Bytes all = counted.at(node);
  if (found == due.end() || found->second <= all) return bytes;
  return static_cast<Bytes>(((Wide{bytes} * found->second) + all - 1) / all);
}

}  // namespace

HostBytes::HostBytes(std::span<const Payload> payloads, const Communicator& communicator) {
  for (const Payload& payload : payloads) {
    sent_[communicator.host(payload.writer)] += payload.bytes;
    if (payload.reader != payload.writer)
      received_[communicator.host(payload.reader)] += payload.bytes;
  }
}

bool HostBytes::raise_to_payloads(Footprint& footprint, const Topology& topology) const {
  ByHost out;
  ByHost in;
  for (const auto& [id, bytes] : footprint.bytes) {
    out[topology.links()[id].src] += bytes;
    in[topology.links()[id].dst] += bytes;
  }
  if (is_far_short(out, sent_) || is_far_short(in, received_)) return false;
  for (auto& [id, bytes] : footprint.bytes) {
    const Link& link = topology.links()[id];
    bytes = std::max(raised(bytes, link.src, out, sent_), raised(bytes, link.dst, in, received_));
  }
  return true;
}

std::optional<double> HostBytes::share_on(const Link& link, const HostBytes& whole) const {
  return std::max(share_at(link.src, sent_, whole.sent_),
                  share_at(link.dst, received_, whole.received_));
}

}  // namespace netweave
