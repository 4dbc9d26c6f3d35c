#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "collectives/call.hpp"
#include "core/settings.hpp"

namespace netweave {

// A range of a collective's buffer.
struct Extent {
  Bytes offset = 0;
  Bytes bytes = 0;

  // One of `count` parts that tile it and differ by at most a byte.
  [[nodiscard]] Extent part(std::int64_t index, std::int64_t count) const {
    const Bytes least = bytes / count;
    const std::int64_t longer = bytes % count;
    return {offset + (index * least) + std::min(index, longer), least + (index < longer ? 1 : 0)};
  }
};

// One message of a collective.
struct Transfer {
  Rank to = 0;
  Extent data;
  bool is_reduced = false;  // the receiver adds it to its own, rather than storing it
  // How many of the rank's receives must come before it; the first ones of its order.
  std::int64_t needs = 0;
};

// One rank's part in one collective: a sequence of sends and one of receives. Each is computed
// from its index when it is due, so a schedule's memory does not grow with its length.
class Schedule {
 public:
  virtual ~Schedule() = default;

  [[nodiscard]] virtual std::int64_t sends() const = 0;
  [[nodiscard]] virtual std::int64_t receives() const = 0;
  [[nodiscard]] virtual Transfer send(std::int64_t index) const = 0;
  [[nodiscard]] virtual Rank source(std::int64_t receive) const = 0;

  // What the sends add up to, for set-up. The ranks ascend.
  [[nodiscard]] virtual std::vector<Rank> destinations() const = 0;
  [[nodiscard]] virtual Bytes bytes_sent() const = 0;
};

// Has at least two ranks and one byte; any less needs no message.
struct ScheduleRequest {
  Call call;
  Rank ranks = 0;
  Rank rank = 0;
  Bytes chunk = 0;  // the largest message

  // Each rank's Nth of the buffer, and the number of messages that it takes.
  [[nodiscard]] Extent piece(std::int64_t owner) const {
    return Extent{0, call.size}.part(owner, ranks);
  }
  [[nodiscard]] std::int64_t chunks_per_piece() const { return divide_up(piece(0).bytes, chunk); }
};

// Shared by all ranks, and so by threads.
class Algorithm {
 public:
  virtual ~Algorithm() = default;

  [[nodiscard]] virtual bool supports(Operation op) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Schedule> schedule(
      const ScheduleRequest& request) const = 0;
};

inline constexpr std::string_view kAlgorithmCategory = "collective_algorithm";
using AlgorithmMaker = std::unique_ptr<Algorithm> (*)(const Settings&);

}  // namespace netweave
