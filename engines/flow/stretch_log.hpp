#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "engines/flow/encounter.hpp"

namespace netweave {

// By workload, the summed times of its transfers.
using Comparisons = std::map<std::uint32_t, Encounter::Times>;

// All transfers of one stretch of the run, with when they began and how long the fluid took. The
// fabric must not change within it.
class StretchLog {
 public:
  // The stretch begins now.
  explicit StretchLog(const Strands& strands) : strands_(strands), start_(strands.now()) {}

  // `begun` is by rank, and empty for now.
  void add(StrandId id, std::span<const Time> begun);
  void end(StrandId id);
  // What the stretch would cost as packets so far, and how quickly that grows.
  [[nodiscard]] double hops() const;
  static double hop_rate(const Strands& strands);

  // The stretch ends now. Transfers that reach beyond it are cut down to their part in it.
  Comparisons repeat_as_packets(Trials& trials);

 private:
  struct Entry {
    const Transfer* call;  // null for a message
    std::uint32_t workload;
    Payload message;
    double delay;             // of a message, from its last byte's departure to its arrival
    std::vector<Time> begun;  // since the stretch began
    double first_progress;
    double share = 0;
    double time = 0;
  };
  // One group's calls, or one connection's messages, in their order.
  struct Sequence {
    std::vector<std::size_t> entries;
    std::vector<std::vector<Time>> ends;  // by rank, and then by entry
  };

  void close(StrandId id, Entry& entry);
  void compare(const Sequence& series, Comparisons& comparisons) const;

  const Strands& strands_;
  Time start_;
  std::vector<Entry> entries_;
  std::map<StrandId, std::size_t> open_;
  double hops_of_closed_ = 0;
};

}  // namespace netweave
