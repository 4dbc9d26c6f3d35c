#include "app/reuse/skipped_traffic.hpp"

#include <algorithm>

namespace netweave {
namespace {

Bytes share_of(Bytes bytes, double share) {
  return share == 1 ? bytes : static_cast<Bytes>(share * static_cast<double>(bytes));
}

}  // namespace

Bytes SkippedTraffic::add(std::span<const Payload> payloads, Time now, double share) {
  Bytes sum = 0;
  for (const Payload& payload : payloads) {
    const Bytes bytes = share_of(payload.bytes, share);
    if (bytes == 0) continue;
    flows_[payload.connection] = {flows_[payload.connection].bytes + bytes, now};
    sum += bytes;
  }
  totals.skipped_bytes += sum;
  return sum;
}

void SkippedTraffic::spread(const Footprint& footprint, double share, std::vector<Bytes>& links) {
  for (const auto& [link, bytes] : footprint.bytes) links[link] += share_of(bytes, share);
}

void SkippedTraffic::show(std::span<const std::pair<const Footprint*, double>> under_way,
                          std::span<LinkSample> samples) {
  std::vector<Bytes> so_far = links_;
  for (const auto& [footprint, share] : under_way) spread(*footprint, share, so_far);
  for (std::size_t link = 0; link < samples.size(); ++link) {
    // A call that went back to packets may send again what was shown as skipped.
    const Bytes more = std::max(so_far[link] - shown_[link], -samples[link].tx_bytes);
    samples[link].tx_bytes += more;
    shown_[link] += more;
  }
}

}  // namespace netweave
