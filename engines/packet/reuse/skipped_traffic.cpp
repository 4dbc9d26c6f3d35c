#include "engines/packet/reuse/skipped_traffic.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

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
  has_new_bytes_ = true;
  return sum;
}

void SkippedTraffic::add(const Footprint& footprint, double share, const HostBytes& part,
                         const HostBytes& whole) {
  for (const auto& [link, bytes] : footprint.bytes)
    links_[link] += share_of(bytes, part.share_on(topology_.links()[link], whole).value_or(share));
}

void SkippedTraffic::spread(const Footprint& footprint, double share, std::vector<Bytes>& links) {
  for (const auto& [link, bytes] : footprint.bytes) links[link] += share_of(bytes, share);
}

void SkippedTraffic::add_to_samples(std::span<const std::pair<const Footprint*, double>> under_way,
                                    Time now, std::span<LinkSample> samples) {
  const auto interval = static_cast<double>(now - std::exchange(sampled_until_, now));
  // If nothing has happened, the run may be over, and no busy row may come after its end.
  const auto has_sent = [](const LinkSample& sample) { return sample.tx_bytes != 0; };
  if (!std::exchange(has_new_bytes_, false) && !is_finished_ && under_way.empty() &&
      std::ranges::none_of(samples, has_sent)) {
    return;
  }
  std::vector<Bytes> so_far = links_;
  for (const auto& [footprint, share] : under_way) spread(*footprint, share, so_far);
  for (std::size_t link = 0; link < samples.size(); ++link) {
    // A call that went back to packets may send bytes that an earlier sample counted as skipped.
    Bytes more = std::max(so_far[link] - sampled_[link], -samples[link].tx_bytes);
    const double room = bytes_in(interval, static_cast<double>(topology_.links()[link].spec.rate)) -
                        static_cast<double>(samples[link].tx_bytes);
    if (!is_finished_ && more > 0 && room < static_cast<double>(more))
      more = static_cast<Bytes>(std::ceil(std::max(room, 0.0)));
    samples[link].tx_bytes += more;
    sampled_[link] += more;
  }
}

}  // namespace netweave
