// Finds links between two groups of a dragonfly that are more than 70% used.
#include <algorithm>

#include "core/format.hpp"
#include "tools/diagnose/finding.hpp"

namespace netweave::playbook {

bool is_global_link(const Observations& seen, std::size_t port) {
  if (!seen.design.has_groups || !seen.joins_switches(port)) return false;
  const auto size = static_cast<std::size_t>(seen.design.routers_per_group);
  if (size == 0) return seen.src(port).tier > 1 && seen.dst(port).tier > 1;
  // The hosts come first, then the routers group by group.
  const auto first = static_cast<std::size_t>(
      std::ranges::partition_point(seen.nodes, &SeenNode::is_host) - seen.nodes.begin());
  return (seen.ports[port].src - first) / size != (seen.ports[port].dst - first) / size;
}

std::vector<Finding> find_hot_global_links(const Case& run) {
  constexpr double kHot = 0.7;
  const Observations& seen = run.seen;
  if (run.load.busy == 0) return {};
  std::vector<std::pair<std::size_t, double>> uses;
  double sum = 0;
  for (std::size_t port = 0; port < seen.ports.size(); ++port) {
    if (!is_global_link(seen, port)) continue;
    const SeenPort& own = seen.ports[port];
    sum += uses.emplace_back(port, static_cast<double>(own.tx_bytes) / own.capacity(run.load.busy))
               .second;
  }
  std::vector<Finding> findings;
  for (const auto& [port, use] : uses) {
    if (use <= kHot) continue;
    const double mean = sum / static_cast<double>(uses.size());
    findings.push_back(
        {.kind = "hot_global_link",
         .weight = use,
         .where = run.ends(port),
         .port = port,
         .evidence = fmt::format("the global link {} was {} used, and the mean of all is {}; {}",
                                 seen.name_of(port), percent(use), percent(mean),
                                 queue_evidence(seen, seen.ports[port])),
         .remedy =
             mean < kHot / 2
                 ? "Let traffic detour through other groups (adaptive routing), or spread the "
                   "job over more groups."
                 : "Detours have no room: add global links, or keep more traffic in its group."});
  }
  return findings;
}

}  // namespace netweave::playbook
