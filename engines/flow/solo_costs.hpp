#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "engines/flow/trials.hpp"

namespace netweave {

// How a call comes to begin.
struct Onset {
  std::span<const Time> begun = {};  // by rank; empty for all at once
  Time rest = kForever;              // since its group's last call ended
  bool repeats_last = false;         // that call was the same as this one
  Time longest_pause = 0;            // of any rank, between its end of that call and this one
};

// The share of a call's time after which each rank ends.
struct Endings {
  std::vector<float> by_rank;
  std::vector<float> distinct;  // ascending, and ending with one
};

// What a transfer costs while it has its links to itself. Times are in picoseconds.
struct SoloCost {
  double time = 0;                              // from the last rank's start to the last one's end
  double fixed = 0;                             // the part of it that does not grow with the size
  std::shared_ptr<const Endings> endings = {};  // null where all ranks end together
  bool is_back_to_back = false;
  double as_packets = 0;  // the share of it that a trial has just run

  [[nodiscard]] double time_of(double share) const { return fixed + (share * (time - fixed)); }
};

// Measures transfers on an idle fabric, once for all that are alike.
class SoloCosts {
 public:
  // Without `trials`, the costs are those of arithmetic.
  SoloCosts(FluidFabric& fabric, Trials* trials) : fabric_(fabric), trials_(trials) {}

  // Also brings the transfer's footprint and kind up to date.
  SoloCost of(Transfer& transfer, const Onset& onset);

 private:
  // As shares of the estimate, so that it also fits transfers of a slightly different size.
  struct Measurement {
    double time = 1;
    double fixed = 0;
    std::shared_ptr<const Endings> endings = {};
    std::int64_t uses_left = 0;  // until it is measured again, with more repeats
    std::int64_t repeats = 0;
  };
  struct Timing {
    double time = 0;
    std::vector<double> ends = {};  // by rank
  };
  // A transfer's time is `fixed`, and `slope` times its share of the full size.
  struct Line {
    double fixed;
    double slope;
    Timing last;
  };

  SoloCost look_up(Transfer& transfer, const Onset& onset);
  [[nodiscard]] std::uint64_t kind_of(const Transfer& transfer) const;
  [[nodiscard]] double hops_allowed(const Transfer& transfer) const;
  // Returns the share of the transfer that it ran.
  double measure(const Transfer& transfer, const Onset& onset, Measurement& measurement);
  double measure_once(const Transfer& transfer, const Onset& onset, double hops,
                      Measurement& measurement);
  Line line_through(const Transfer& transfer, const Onset& onset, double smaller, double larger);
  Line line_of_repeats(const Transfer& transfer, const Onset& onset, double share);
  Line line_of_chain(const Transfer& transfer, const Onset& onset, double share);
  void measure_repeats(const Transfer& transfer, const Onset& onset, Measurement& measurement);
  double measure_beginning(const Transfer& transfer, double hops, Measurement& measurement);
  // Times the transfer at each of these shares of its size, on warm connections if it has run
  // before.
  std::vector<Timing> time_shares(const Transfer& transfer, const Onset& onset,
                                  std::vector<double> shares);
  // Runs the calls one after another on one testbed. If they are `followed`, a rank that has ended
  // the last goes on with another, as that gets in the way of the slower ranks.
  std::vector<Timing> time_calls(const Transfer& transfer, std::span<const Recipe* const> recipes,
                                 std::span<const std::vector<Time>> starts, bool is_followed);
  Timing time_message(const Transfer& transfer, double share);

  FluidFabric& fabric_;
  Trials* trials_;
  std::unordered_map<std::uint64_t, Measurement> measurements_;
  std::unordered_set<std::uint64_t> notable_kinds_;  // which get longer trials
  std::unordered_set<std::uint64_t> defeating_kinds_;
};

}  // namespace netweave
