#include "transport/ideal_time.hpp"

#include <algorithm>
#include <ranges>

#include "core/fine_time.hpp"

// Times here are exact, in the unit of Lead, and leave out the hops' transit, which only shifts
// them.
namespace netweave {
namespace {

struct Train {
  std::int64_t full_packets;  // before the last
  Bytes full;
  Bytes last;
};

// A link, as a full packet and the last one meet it.
struct Stage {
  Wide full;
  Wide last;
  Wide full_wait;  // until the next stage can start on it
  Wide last_wait;
};

Stage stage_of(const Hop& hop, Bytes full, Bytes last, Bytes cut_through) {
  const ByteClock clock(hop.rate);
  full += hop.overhead;
  last += hop.overhead;
  const auto head = [&](Bytes bytes) {
    return cut_through == 0 ? bytes : std::min(bytes, cut_through);
  };
  return {clock.fine_duration(full), clock.fine_duration(last), clock.fine_duration(head(full)),
          clock.fine_duration(head(last))};
}

// Equal packets and then one more, through first-in, first-out links in a row.
class Pipeline {
 public:
  explicit Pipeline(std::int64_t full_packets) : full_packets_(full_packets) {}

  void pass(const Stage& stage) {
    slowest_ = std::max(slowest_, stage.full);
    if (full_packets_ > 0) {
      last_ready_ =
          std::max(last_ready_, first_ready_ + ((full_packets_ - 1) * slowest_) + stage.full);
    }
    first_ready_ += stage.full_wait;
    last_ready_ += stage.last_wait;
  }
  void forget_all_but_last() { full_packets_ = 0; }
  [[nodiscard]] Wide last_ready() const { return last_ready_; }

 private:
  std::int64_t full_packets_;
  Wide slowest_ = 0;
  Wide first_ready_ = 0;
  Wide last_ready_ = 0;
};

void pass_acks(Pipeline& pipeline, std::span<const Hop> hops, Bytes ack) {
  for (const Hop& hop : hops | std::views::reverse) {
    pipeline.pass(stage_of(hop, ack, ack, hop.cut_through_back));
  }
}

Wide on_one_path(const Train& train, RoundTrip route, Bytes ack, bool acks_queue) {
  Pipeline pipeline(train.full_packets);
  for (const Hop& hop : route.data)
    pipeline.pass(stage_of(hop, train.full, train.last, hop.cut_through));
  if (!acks_queue) pipeline.forget_all_but_last();
  pass_acks(pipeline, route.acks, ack);
  return pipeline.last_ready();
}

// Packets may overtake each other, so only the first link and the last are sure to queue them.
Wide on_many_paths(const Train& train, RoundTrip route, Bytes ack) {
  const std::span<const Hop> hops = route.data;
  const auto stage = [&](const Hop& hop) {
    return stage_of(hop, train.full, train.last, hop.cut_through);
  };
  const Stage first = stage(hops.front());
  const Stage final = stage(hops.back());
  Wide full_there = 0;  // when the first packet reaches the final link
  Wide last_there = train.full_packets * first.full;
  for (const Hop& hop : hops.first(hops.size() - 1)) {
    full_there += stage(hop).full_wait;
    last_there += stage(hop).last_wait;
  }
  Wide delivered = last_there + final.last;
  if (train.full_packets > 0) {
    const Wide latest_full_there = full_there + ((train.full_packets - 1) * first.full);
    delivered = std::max(delivered, latest_full_there + final.full);
    if (hops.back().is_single_link) {
      const Wide all_through = (train.full_packets * final.full) + final.last;
      delivered = std::max({delivered, full_there + (train.full_packets * final.full),
                            std::min(full_there, last_there) + all_through,
                            std::min(latest_full_there, last_there) + final.full + final.last});
    }
  }
  Pipeline back(0);
  pass_acks(back, route.acks, ack);
  return delivered + back.last_ready();
}

}  // namespace

Time ideal_time(Bytes bytes, RoundTrip route, const TransportProfile& profile,
                Disruptions disruptions) {
  const std::span<const Hop> hops = route.data;
  if (hops.empty()) return 0;
  const Bytes mtu = profile.facts.mtu;
  const Bytes header = profile.facts.packet - mtu;
  const Bytes ack = profile.ack - profile.cc.ack_overhead;
  const int queue_pairs = profile.paths.queue_pairs;
  const Bytes share = divide_up(bytes, queue_pairs);
  std::int64_t full_packets = std::max<Bytes>(0, share - 1) / mtu;
  const Bytes last = share - (full_packets * mtu) + header;
  // Sprayed over several ports, the busiest has at least its share of the packets.
  if (profile.spreads_over(profile.route.nic)) full_packets /= hops.front().links;
  const Train train{full_packets, mtu + header, last};

  const bool keeps_order =
      (std::ranges::all_of(hops, &Hop::is_single_link) &&
       std::ranges::all_of(route.acks, &Hop::is_single_link)) ||
      !(disruptions.rerouting || profile.paths.moves || profile.facts.switches_reorder);
  // The first packet is always acknowledged.
  const bool acks_queue =
      !disruptions.losses && (profile.ack_every <= train.full || full_packets == 1);
  Wide exact =
      keeps_order ? on_one_path(train, route, ack, acks_queue) : on_many_paths(train, route, ack);
  for (const Hop& hop : hops) {
    if (queue_pairs == 1 || !hop.is_single_link) continue;
    // All queue pairs pass here. A megabyte at a time keeps the clock within its range.
    const Bytes wire = bytes + (divide_up(bytes, mtu) * header);
    exact = std::max(exact, Wide{wire / kMiB} * ByteClock(hop.rate).fine_duration(kMiB));
  }

  Wide total = (exact + kLongestLead) >> kFineBits;
  for (const Hop& hop : hops) total += hop.transit;
  for (const Hop& hop : route.acks) total += hop.transit;
  return static_cast<Time>(std::min<Wide>(total, kForever));
}

}  // namespace netweave
