#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/diagnose/load.hpp"
#include "tools/diagnose/observations.hpp"

namespace netweave::playbook {

// The order in which findings are listed: causes come before what they may have caused. What
// is ordinary costs time although nothing is wrong, and becomes a note.
enum class Precedence : std::uint8_t { standstill, fault, congestion, consequence, ordinary };

struct Finding {
  std::string kind;
  Precedence precedence = Precedence::congestion;
  // The weight orders findings of equal precedence. It is roughly the share of time or capacity
  // lost.
  double weight = 0;
  std::vector<std::string> where;
  std::optional<std::size_t> port = {};
  std::string evidence;
  std::string remedy;
  std::vector<std::string> victims = {};
};

struct Case {
  const Observations& seen;
  const Load& load;

  [[nodiscard]] std::vector<std::string> ends(std::size_t port) const {
    return {seen.src(port).name, seen.dst(port).name};
  }
};

// Congestion that lasts less than this share of the network's busy time is ordinary.
inline constexpr double kLastingShare = 0.15;
// A queue that stands still for so long is stuck, and not just waiting its turn.
inline constexpr Time kStuck = 100 * kMicrosecond;

// Returns 1 plus the port's share of all discards, so that loss ranks above the congestion that
// goes with it.
double weight_of_discards(const Observations& seen, std::size_t port);

// Formats a share, as in "38%".
std::string percent(double share);
// Formats a span, as in "from 1 ms to 1.2 ms".
std::string readable_span(const Span& span);
// Describes a port's queue, as in "its queue reached 1.2 MB (ECN marks: 30; discards: 4)".
std::string queue_evidence(const Observations& seen, const SeenPort& port);
// Lists the first few names and counts the rest, as in "a, b, c and 5 more".
std::string some_of(const std::vector<std::string>& names);

std::vector<Finding> find_dark_circuits(const Case& run);
std::vector<Finding> find_degraded_links(const Case& run);
std::vector<Finding> find_ecmp_imbalance(const Case& run);
std::vector<Finding> find_hot_global_links(const Case& run);
std::vector<Finding> find_incast(const Case& run);
std::vector<Finding> find_links_down(const Case& run);
std::vector<Finding> find_lossy_links(const Case& run);
std::vector<Finding> find_microburst_loss(const Case& run);
std::vector<Finding> find_miswiring(const Case& run);
std::vector<Finding> find_oversubscription(const Case& run);
std::vector<Finding> find_pfc_deadlock(const Case& run);
std::vector<Finding> find_pfc_storms(const Case& run);
std::vector<Finding> find_slow_hosts(const Case& run);

// Finds the slow links that no queue gave away, beside those that are `known`.
std::vector<Finding> find_capped_links(const Case& run, const std::vector<Finding>& known);
// The finding for a port that sent at the share `use` of its rate for so long. `how` says when, and
// why that is a fault.
Finding degraded_link(const Case& run, std::size_t port, double use, Time length,
                      const std::string& how);

bool is_global_link(const Observations& seen, std::size_t port);

}  // namespace netweave::playbook
