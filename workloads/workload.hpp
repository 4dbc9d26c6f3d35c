#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/messaging.hpp"
#include "core/settings.hpp"

namespace netweave {

// A collective on one group, from its first rank's call to its last rank's end.
struct CollectiveRecord {
  std::string op;
  std::int64_t ranks = 0;
  Bytes bytes = 0;
  Time start = kNever;
  Time finish = kNever;
};

// One iteration of a job.
struct StepRecord {
  Time start = kNever;
  Time finish = kNever;
};

// A source of traffic. Its maker declares connections and attaches agents; it outlives the run.
class Workload {
 public:
  virtual ~Workload() = default;

  // The user data that all its messages will hold, for the progress bar.
  [[nodiscard]] virtual Bytes total_bytes() const = 0;
  // Both are read after the run, which may have been cut short.
  [[nodiscard]] virtual std::vector<CollectiveRecord> collectives() const { return {}; }
  [[nodiscard]] virtual std::vector<StepRecord> steps() const { return {}; }
};

// The Network is valid only during the call.
using WorkloadMaker = std::unique_ptr<Workload> (*)(const Settings&, Network&);

}  // namespace netweave
