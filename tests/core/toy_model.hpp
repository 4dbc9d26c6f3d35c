#pragma once

#include <compare>
#include <functional>
#include <vector>

#include "core/kernel/kernel.hpp"
#include "core/random.hpp"

// A model for testing the kernel. Its nodes answer each event with random events, drawn from a hash
// of all that they have seen, so that one event out of order changes everything after it.
namespace netweave::test {

// A timer or an arrival. The members' order is the order that node.hpp promises.
struct ToyEvent {
  Time time = 0;
  bool is_arrival = false;
  std::uint32_t rank = 0;  // a timer's kind, or an arrival's tie rank
  std::uint32_t index = 0;
  NodeId node = 0;
  PortId port = 0;
  Lead lead = 0;
  std::uint64_t payload = 0;

  auto operator<=>(const ToyEvent&) const = default;
};

struct ToyWorld {
  std::uint64_t seed = 0;
  Partition partition;
  Time usual_delay = 1;  // the lookahead, where that is finite
  Time grain = 1;        // times are rounded up to a multiple of this, which makes ties
  int first_timers = 1;  // of each node, in each burst
  int bursts = 1;        // of activity, with a lull after each
  int most_events = 1;   // that a node makes in a burst
  double incast = 0;     // the share of arrivals that go to node 0
  double far = 0;        // the share of events that are many windows away

  [[nodiscard]] NodeId nodes() const { return static_cast<NodeId>(partition.process_of.size()); }
};

// What a toy needs from whichever scheduler runs it.
struct ToyScheduler {
  std::function<void(const ToyEvent&)> schedule;
};

class Toy {
 public:
  static constexpr std::uint32_t kPorts = 3;

  Toy(const ToyWorld& world, NodeId id, ToyScheduler scheduler)
      : world_(world), id_(id), scheduler_(std::move(scheduler)), hash_(world.seed) {}

  void start() {
    Random random(world_.seed, id_, "start");
    for (int burst = 0; burst < world_.bursts; ++burst) {
      const Time time = Time{burst} * 2 * world_.most_events * world_.usual_delay;
      scheduler_.schedule({.time = on_grain(time + below(random, world_.usual_delay)),
                           .rank = kBurstTimer,
                           .node = id_});
    }
  }

  void handle(const ToyEvent& event) {
    seen.push_back(event);
    hash_ = combine(combine(hash_, event.time), event.payload + event.rank + event.index);
    Random random(hash_, id_, "event");
    int count = random.chance(0.8) ? 1 : static_cast<int>(random.below(3));
    if (!event.is_arrival && event.rank == kBurstTimer) {
      allowance_ += world_.most_events;
      count = world_.first_timers;
    }
    for (; count > 0 && allowance_ > 0; --count, --allowance_)
      scheduler_.schedule(random.chance(0.3) ? timer(event.time, random)
                                             : mail(event.time, random));
  }

  std::vector<ToyEvent> seen;

 private:
  static constexpr std::uint32_t kBurstTimer = 255;

  static Time below(Random& random, Time limit) { return static_cast<Time>(random.bits() % limit); }

  [[nodiscard]] Time on_grain(Time time) const {
    return (time + world_.grain - 1) / world_.grain * world_.grain;
  }

  // Often none, since the edges of a window are where a scheduler goes wrong.
  Time slack(Random& random) const {
    if (random.chance(world_.far)) return below(random, 40 * world_.usual_delay);
    return random.chance(0.4) ? 0 : below(random, world_.usual_delay + 1);
  }

  ToyEvent timer(Time now, Random& random) const {
    return {.time = on_grain(now + slack(random)),
            .rank = random.below(3),
            .index = random.chance(0.7) ? random.below(kPorts)
                                        : static_cast<std::uint32_t>(random.bits()),
            .node = id_};
  }

  [[nodiscard]] Time least_delay(NodeId to) const {
    const auto& [of_process, lookahead] = world_.partition.phases;
    const ProcessId own = world_.partition.process_of[id_];
    const ProcessId other = world_.partition.process_of[to];
    if (own == other) return 1;
    return of_process.empty() ? world_.usual_delay : lookahead[of_process[own]][of_process[other]];
  }

  ToyEvent mail(Time now, Random& random) {
    const NodeId neighbour = id_ ^ 1U;  // mostly in the same process, if that has several nodes
    NodeId to = random.chance(0.3) ? neighbour : random.below(world_.nodes());
    if (random.chance(world_.incast)) to = 0;
    if (to == id_ || to >= world_.nodes()) return timer(now, random);
    Arrival arrival{};
    arrival.time = on_grain(now + least_delay(to) + slack(random));
    // Every arrival of a run has its own port, since the order of equal ones is not defined.
    arrival.port = static_cast<PortId>((mailed_++ * world_.nodes()) + id_);
    return {.time = arrival.time,
            .is_arrival = true,
            .rank = arrival.tie_rank(),
            .node = to,
            .port = arrival.port,
            .lead = static_cast<Lead>(random.bits()),
            .payload = random.bits()};
  }

  const ToyWorld& world_;
  NodeId id_;
  ToyScheduler scheduler_;
  std::uint64_t hash_;
  int allowance_ = 0;
  std::uint32_t mailed_ = 0;
};

}  // namespace netweave::test
