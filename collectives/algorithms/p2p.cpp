#include <bit>
#include <map>
#include <numeric>

#include "collectives/algorithms/pairs.hpp"
#include "collectives/tuner.hpp"

namespace netweave {
namespace {

constexpr std::int64_t kPeersOfAChannel = 8;

std::int64_t power_of_two_from(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

// NCCL's sends and receives. Ranks form teams of up to eight in a server. In each round a team
// sends to the one at some distance, every rank to each of its ranks, and rounds take the channels
// in turn. A pair's data is split into parts, each on its own channel. Nothing joins the rounds of
// different channels.
class P2pPlan final : public PairsPlan {
 public:
  static bool supports(Operation op) { return is_pairwise(op); }

  explicit P2pPlan(const PlanRequest& request)
      : PairsPlan(request),
        is_networked_(shape.server_count() > 1),
        uses_pxn_(request.options.uses_pxn && is_dense() && is_networked_ &&
                  shape.fewest_local == shape.most_local && shape.nics > 1) {
    channels = std::min(static_cast<int>(power_of_two_from(shape.channels)),
                        request.options.most_channels);
    const Bytes step =
        is_networked_ ? request.options.network_pair_chunk : request.options.local_pair_chunk;
    chunk = std::min(step, request.options.step_payload(protocol));
    smallest_part_ = step / (is_networked_ ? 2 : 8);
    const Bytes usual = is_dense() ? call.size / shape.ranks() : call.size;
    if (is_networked_ && usual < 8 * step) chunk = std::min(chunk, step / (usual < step ? 4 : 2));
    if (uses_pxn_) hops.local = 1;
    count_parts();
    form_teams();
  }

  [[nodiscard]] Blocks blocks(Rank rank, Bytes largest) const override {
    Blocks all;
    for (const bool sends : {false, true}) {
      for (auto& [place, parts] : parts_by_block(rank, sends)) {
        const bool has_one_offset = is_dense() && place.second != kAllOffsets;
        all.push_back(
            {steps(rank, std::move(parts), sends, largest),
             has_one_offset ? 1.0 / static_cast<double>(std::min(team_, kPeersOfAChannel)) : 1});
      }
    }
    for (int channel = 0; uses_pxn_ && channel < channels; ++channel)
      all.push_back({relay(rank, channel, largest)});
    return all;
  }

 private:
  static constexpr std::int64_t kAllOffsets = -1;

  struct Part {
    std::int64_t round;
    Rank origin;
    Rank target;
    std::uint32_t number;
    Extent data;
  };
  using Parts = std::vector<Part>;
  using PartsByBlock = std::map<std::pair<std::int64_t, std::int64_t>, Parts>;

  void count_parts() {
    const bool has_one_peer = call.op == Operation::send || call.op == Operation::send_recv;
    if (!is_networked_) {
      most_parts_ = std::max<std::int64_t>(
          1, channels / power_of_two_from(has_one_peer ? 1 : shape.ranks() - 1));
      return;
    }
    constexpr Rate kRateOfAPart = 112 * kGbps;
    most_parts_ = std::min<std::int64_t>(
        channels,
        power_of_two_from(std::max(shape.nics, divide_up(shape.between.rate, kRateOfAPart))));
    while (is_dense() && most_parts_ > 1 &&
           most_parts_ * divide_up(shape.ranks(), kPeersOfAChannel) > channels)
      most_parts_ /= 2;
  }

  void form_teams() {
    position_of_.resize(shape.ranks());
    std::int64_t position = 0;
    team_ = is_networked_ ? kPeersOfAChannel : 1;
    for (const std::vector<Rank>& server : shape.servers) {
      team_ = std::gcd(team_, std::ssize(server));
      for (const Rank rank : server) position_of_[rank] = position++;
    }
    if (uses_pxn_) team_ = shape.most_local;
    // Triangular numbers visit every remainder of a power of two.
    const std::int64_t teams = shape.ranks() / team_;
    const std::int64_t span = power_of_two_from(teams);
    round_of_.resize(teams);
    for (std::int64_t index = 0, distance = 0; index < span;
         distance = (distance + ++index) % span) {
      if (distance >= teams) continue;
      round_of_[distance] = std::ssize(distances_);
      distances_.push_back(distance);
    }
  }

  [[nodiscard]] std::int64_t channel_of(std::int64_t round, std::int64_t part) const {
    return ((round * most_parts_) + part) % channels;
  }
  [[nodiscard]] bool is_relayed(Rank origin, Rank target) const {
    return uses_pxn_ && !shape.share_a_server(origin, target);
  }
  // The rank beside the origin that is on the target's rail.
  [[nodiscard]] Rank relay_of(const Part& part) const {
    return shape.server_of(part.origin)[shape.places[part.target].local];
  }

  [[nodiscard]] Extent data_of(Rank origin, Rank target, std::int64_t number) const {
    const Extent whole{0, between(origin, target)};
    const std::int64_t count = std::min(most_parts_, whole.chunks(smallest_part_));
    return number < count ? whole.part(number, count) : Extent{};
  }

  // A block has a channel, and an offset within the team unless it deals with relays.
  [[nodiscard]] PartsByBlock parts_by_block(Rank rank, bool sends) const {
    PartsByBlock blocks;
    for (const Rank other : partners(rank, sends)) {
      const auto [origin, target] = sends ? std::pair(rank, other) : std::pair(other, rank);
      const std::int64_t from = position_of_[origin];
      const std::int64_t to = position_of_[target];
      const std::int64_t round =
          round_of_[wrapped((to / team_) - (from / team_), std::ssize(round_of_))];
      const std::int64_t offset =
          is_relayed(origin, target) ? kAllOffsets : wrapped(to - from, team_);
      for (std::uint32_t number = 0; number < most_parts_; ++number) {
        const Extent data = data_of(origin, target, number);
        if (data.bytes == 0) break;
        // The relay's block sends its own data too.
        if (sends && offset == kAllOffsets && from % team_ == to % team_) continue;
        blocks[{channel_of(round, number), offset}].push_back(
            {round, origin, target, number, data});
      }
    }
    for (auto& [place, parts] : blocks) {
      std::ranges::sort(parts, {}, [&](const Part& part) {
        return std::tuple(part.round, position_of_[part.origin], position_of_[part.target]);
      });
    }
    return blocks;
  }

  // The pipe indices below `channels` serve a pair's own parts.
  [[nodiscard]] std::uint32_t pipe_to_relay(const Part& part) const {
    return static_cast<std::uint32_t>(channels + channel_of(part.round, part.number));
  }

  [[nodiscard]] Step step_of(Rank rank, const Part& part, bool sends) const {
    Step step = transfer(rank, sends ? part.target : part.origin, sends, part.number);
    if (!is_relayed(part.origin, part.target)) return step;
    if (sends) {
      step.to = Peer{relay_of(part), pipe_to_relay(part)};
    } else {
      step.from = Peer{relay_of(part), part.number};
    }
    return step;
  }

  // The parts of one round advance together, a chunk of each in turn. They are one operation of the
  // channel, so only the first pays a step's fixed cost.
  static Steps interleave(Parts parts, Bytes largest, auto step_for) {
    for (auto first = parts.begin(); first != parts.end();) {
      const auto last =
          std::ranges::upper_bound(first, parts.end(), first->round, {}, &Part::round);
      for (std::int64_t index = 0, moved = 1; moved > 0; ++index) {
        moved = 0;
        for (auto part = first; part != last; ++part) {
          if (index >= part->data.chunks(largest)) continue;
          Step step = step_for(*part);
          step.data = part->data.chunk(index, largest);
          step.is_joined = moved++ > 0;
          co_yield step;
        }
      }
      first = last;
    }
  }

  [[nodiscard]] Steps steps(Rank rank, Parts parts, bool sends, Bytes largest) const {
    return interleave(std::move(parts), largest,
                      [this, rank, sends](const Part& part) { return step_of(rank, part, sends); });
  }

  // PXN: this rank's NIC sends its whole server's data for its rail, so that none changes rail.
  [[nodiscard]] Steps relay(Rank rank, int channel, Bytes largest) const {
    const GroupShape::Place place = shape.places[rank];
    Parts parts;
    for (std::int64_t round = 1; round < std::ssize(distances_); ++round) {
      const auto number =
          static_cast<std::uint32_t>(wrapped(channel - channel_of(round, 0), channels));
      if (number >= most_parts_) continue;
      const Rank target =
          shape.servers[(place.server + distances_[round]) % shape.server_count()][place.local];
      for (const Rank origin : shape.server_of(rank))
        parts.push_back({round, origin, target, number, data_of(origin, target, number)});
    }
    return interleave(std::move(parts), largest, [this, rank](const Part& part) {
      Step step{.to = Peer{part.target, part.number},
                .is_free = true,
                .origin = part.origin,
                .target = part.target};
      if (part.origin != rank) step.from = Peer{part.origin, pipe_to_relay(part)};
      return step;
    });
  }

  bool is_networked_;
  bool uses_pxn_;
  Bytes smallest_part_ = 0;
  std::int64_t most_parts_ = 1;
  std::int64_t team_ = 1;
  std::vector<std::int64_t> position_of_;  // by rank, server after server
  std::vector<std::int64_t> distances_;    // between teams, by round
  std::vector<std::int64_t> round_of_;     // by distance
};

const Registration<AlgorithmMaker> registration{
    {.category = kAlgorithmCategory,
     .kind = "p2p",
     .help = "NCCL's sends and receives, in its order and with PXN: all_to_all, all_to_all_v, "
             "gather, scatter, send_recv and send."},
    make_algorithm<P2pPlan>};

}  // namespace
}  // namespace netweave
