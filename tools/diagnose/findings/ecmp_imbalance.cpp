// Finds an uplink that is full while the switch's other uplinks have room.
#include <algorithm>

#include "core/format.hpp"
#include "tools/diagnose/finding.hpp"

namespace netweave::playbook {

std::vector<Finding> find_ecmp_imbalance(const Case& run) {
  // If the bundle is used more than this while the link is full, spreading would gain little.
  constexpr double kMostUse = 0.7;
  // Even sprayed packets favour one link for a round trip or two.
  constexpr Time kShortest = 30 * kMicrosecond;
  std::vector<Finding> findings;
  for (const Bundle& bundle : run.load.bundles) {
    const std::size_t port = std::ranges::max(
        bundle.ports, {}, [&](std::size_t each) { return run.load.ports[each].saturated_alone; });
    const PortLoad& load = run.load.ports[port];
    const double share = run.load.share(load.saturated_alone);
    if (share < kLastingShare || load.saturated_alone < kShortest) continue;
    const double use = load.bundle_busy_meanwhile / static_cast<double>(load.saturated_alone);
    // A queue shorter than a round trip over two tiers delays little, and alarms no sender.
    const SeenPort& own = run.seen.ports[port];
    const bool is_harmless = static_cast<double>(own.max_queue) < own.capacity(8 * own.delay) &&
                             own.marks + own.trims + own.discards == 0;
    if (use > kMostUse || is_harmless) continue;
    findings.push_back(
        {.kind = "ecmp_imbalance",
         .weight = share * (1 - use),
         .where = run.ends(port),
         .port = port,
         .evidence = fmt::format(
             "{} was full for {} of the busy time while the {} links {} {} averaged {}; {}",
             run.seen.name_of(port), percent(share), bundle.ports.size(),
             bundle.is_upward ? "up from" : "down to", run.seen.nodes[bundle.node].name,
             percent(use), queue_evidence(run.seen, own)),
         .remedy = "Check the hash's fields and seeds, or spread the flows: more queue pairs, "
                   "adaptive routing or spraying."});
  }
  return findings;
}

}  // namespace netweave::playbook
