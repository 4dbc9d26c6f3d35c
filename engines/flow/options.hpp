#pragma once

#include <optional>

#include "core/settings.hpp"
#include "engines/cluster.hpp"

namespace netweave {

struct TrialOptions {
  double hops = 0;        // about the most that one trial may cost
  double check_hops = 0;  // which reuse leaves as they are, since checks improve no result
  // A call that repeats is measured at least so often, and until its mean time is known this well.
  std::int64_t samples = 2;
  double tolerance = 0.02;
  // Whether each call of each group is measured for itself, and not once for all that are alike.
  bool is_by_group = false;

  // A large group gets more, so that each rank still sends for many round trips.
  [[nodiscard]] double hops_for(std::int64_t ranks) const;
  // What a run may spend in all on traffic that only packets in its place can time.
  [[nodiscard]] double hops_in_place() const;
};

// The scenario's sections `engine` and `reuse`.
struct FlowOptions {
  explicit FlowOptions(const Cluster& cluster);

  std::optional<TrialOptions> trials;  // without them, times come from arithmetic alone
  std::int64_t checks = 0;
  std::optional<Settings> zoom;
};

// Whether the scenario asks for the flow engine, by name or with `reuse`.
bool asks_for_flows(const Settings& scenario);

}  // namespace netweave
