#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/messaging.hpp"
#include "core/results/collective_record.hpp"
#include "core/results/workload_records.hpp"
#include "core/settings.hpp"
#include "workloads/outlook.hpp"

namespace netweave {

class Split;

// What one workload may ask for. Past it, it is refused before 64 bits run out.
inline constexpr double kMostBytes = 1e18;

// A link that a workload's file declares broken from the start, in htsim's terms.
struct FailedLink {
  enum class Tier : std::uint8_t { tor, aggregation, core };
  Tier tier = Tier::tor;
  std::int64_t switch_id = 0;  // counted within its tier
  std::int64_t link_id = 0;    // counted among that switch's uplinks
  Location where;
};

// A source of traffic. Its maker declares connections and attaches agents; it outlives the run.
class Workload {
 public:
  virtual ~Workload() = default;

  // The user data that all its messages will hold, for the progress bar.
  [[nodiscard]] virtual Bytes total_bytes() const = 0;
  // How far it has come, from 0 to 1, where its bytes cannot tell. Read while the run pauses.
  [[nodiscard]] virtual std::optional<double> progress() const { return std::nullopt; }
  // A time before which it cannot end, where it knows one.
  [[nodiscard]] virtual Time least_duration() const { return 0; }
  [[nodiscard]] virtual std::vector<FailedLink> failed_links() const { return {}; }
  // These two look ahead, before the run, and change nothing in it. A rehearsal gives the
  // picoseconds from the workload's start to its end, where it can tell.
  [[nodiscard]] virtual Outlook outlook() const { return {}; }
  [[nodiscard]] virtual std::optional<double> rehearse(Pace& /*pace*/) const {
    return std::nullopt;
  }
  // Across MPI ranks, every rank makes the workload, but an agent runs only on its host's rank.
  // Unless the workload can be split, all its hosts are on the first, so agents may share anything.
  [[nodiscard]] virtual bool can_split() const { return false; }
  // If it can, every rank calls the first of these before the run. The second follows the run, and
  // must bring to the first rank all that the report needs.
  virtual void split(const Split& /*split*/) {}
  virtual void gather(const Split& /*split*/) {}

  // Both are read after the run, which may have been cut short. The report is also read before it,
  // for the names of its metrics.
  [[nodiscard]] virtual std::vector<CollectiveRecord> collectives() const { return {}; }
  [[nodiscard]] virtual WorkloadReport report() const { return {}; }
};

// The Network is valid only during the call.
using WorkloadMaker = std::unique_ptr<Workload> (*)(const Settings&, Network&);

}  // namespace netweave
