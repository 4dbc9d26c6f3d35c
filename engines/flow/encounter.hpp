#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "engines/flow/strands.hpp"

namespace netweave {

// A few strands that share links, cut down so that they can run both as packets and as fluid. Calls
// that cannot be cut down far enough are stood in for by streams on their connections through one
// pool, each paced as its call would be alone.
class Encounter {
 public:
  struct Loss {
    double stretch = 1;
    double delay = 0;  // below zero for one that got ahead, so that a mean is fair
  };
  struct Verdict {
    StrandId strand;
    Loss loss;
    double weight;  // the time for which it was pressed, less what chance may explain
  };
  struct Times {
    double as_packets = 0;
    double as_fluid = 0;
  };

  // Takes the users of `pool`, of which `focus` is one, and as many of their neighbours as fit.
  Encounter(const Strands& strands, FluidFabric& fabric, StrandId focus, PoolId pool, double hops);

  // A call that is cut down, on cold connections, does not take just its share of the whole call's
  // time. So each is also run alone, and only the difference counts as contention. `controls` keeps
  // those runs' times, over the expected ones, for later encounters.
  void run_controls(Trials& trials, std::unordered_map<std::uint64_t, double>& controls);
  void run_as_packets(Trials& trials);
  // Returns the losses with which the fluid ends as the packets did, for the strands that met.
  [[nodiscard]] std::vector<Verdict> fit() const;
  // How long the focus took, where the fluid has the strands' present losses.
  [[nodiscard]] Times compare() const;

 private:
  // A call, made some times back to back, or one stream.
  struct Part {
    StrandId strand;
    Time start = 0;
    std::optional<Recipe> recipe = {};
    std::int64_t repeats = 1;
    ConnectionId connection = kNoId;
    Burst burst = {};
    Footprint footprint = {};
    double times = 1;  // that it sends the footprint
    double alone = 0;  // its time
    double share = 1;  // of a stream: that of its transfer which it sends
    bool is_short = false;
    double packet_end = 0;
  };
  struct Ending {
    double time = 0;
    double pressed = 0;  // how long it was under pressure
  };

  [[nodiscard]] double rate_of(StrandId id) const;
  [[nodiscard]] double hop_rate_of(StrandId id) const;
  [[nodiscard]] std::vector<StrandId> users_of(PoolId pool) const;
  [[nodiscard]] std::vector<StrandId> with_neighbours(std::vector<StrandId> members) const;
  // Returns false if that would cost too much.
  bool take_whole(const std::vector<StrandId>& members);
  void take_streams(const std::vector<StrandId>& users, PoolId pool);
  // Returns how many outcomes end the part.
  static std::int64_t order_calls(const Part& part, Testbed& testbed, std::uint32_t actor);
  // By actor, the time that a cut stream would take at its steady pace, or else zero.
  std::vector<double> steady_times(Testbed& testbed, std::span<Part* const> actors) const;
  void add_stream(StrandId id, const Payload& payload, double share, Time start);
  [[nodiscard]] std::vector<Ending> run_as_fluid(std::span<const double> stretches) const;

  const Strands& strands_;
  FluidFabric& fabric_;
  StrandId focus_;
  double hops_;
  std::vector<Part> parts_;
};

}  // namespace netweave
