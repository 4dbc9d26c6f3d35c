#pragma once

#include <optional>
#include <vector>

#include "core/ids.hpp"
#include "core/results/workload_records.hpp"
#include "workloads/gpu_memory.hpp"

// What a workload can say of its run before it begins.
namespace netweave {

class Communicator;
struct Recipe;

// Equal calls on one group, or the plain messages of one connection.
struct Demand {
  Parallelism parallelism = Parallelism::other;
  // Groups that their ranks name by the same slot are taken to make their calls at the same time.
  std::uint32_t slot = 0;
  double times = 1;  // in the whole run
  Bytes bytes = 0;   // of user data each time; for messages, the mean
  const Communicator* group = nullptr;
  const Recipe* recipe = nullptr;  // null for messages
  ConnectionId connection = kNoId;

  [[nodiscard]] double all_bytes() const { return times * static_cast<double>(bytes); }
};

struct Outlook {
  std::vector<Demand> demands = {};
  double tasks = 0;        // of all ranks, in the whole run
  std::int64_t steps = 0;  // zero unless it is a job
  Time last_start = 0;     // of a flow, after the workload's own start
  std::optional<GpuMemory> memory = {};
};

// Tells a rehearsal how long communication takes.
class Pace {
 public:
  struct Passage {
    Time delivered;
    Time acknowledged;
  };

  virtual ~Pace() = default;

  // From the last rank's call to the end.
  [[nodiscard]] virtual Time call(const Recipe& recipe) const = 0;
  // Messages come in the order of their times.
  virtual Passage message(ConnectionId connection, Bytes bytes, Time now) = 0;
};

}  // namespace netweave
