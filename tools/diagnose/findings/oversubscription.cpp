// Finds places with more traffic than the design has room for, however it is spread.
#include <algorithm>

#include "core/format.hpp"
#include "tools/diagnose/finding.hpp"

namespace netweave::playbook {
namespace {

struct Bottleneck {
  std::size_t node = 0;
  std::size_t port = 0;
  Time saturated = 0;
};

// Returns a switch's downward bandwidth divided by its upward bandwidth.
double taper(const Observations& seen, std::size_t node) {
  double down = 0;
  double up = 0;
  for (const std::size_t port : seen.nodes[node].ports) {
    const int rise = seen.dst(port).tier - seen.src(port).tier;
    if (rise != 0) (rise > 0 ? up : down) += static_cast<double>(seen.ports[port].rate);
  }
  return down / up;
}

// Names each switch once, the worst first. The switches of a tier are often alike, so they share a
// finding.
std::vector<std::string> switches_of(const Case& run, std::vector<Bottleneck>& all) {
  std::ranges::stable_sort(all, std::greater{}, &Bottleneck::saturated);
  std::vector<bool> is_named(run.seen.nodes.size());
  std::vector<std::string> names;
  for (const Bottleneck& one : all) {
    if (!is_named[one.node]) names.push_back(run.seen.nodes[one.node].name);
    is_named[one.node] = true;
  }
  return names;
}

void check_tiers(const Case& run, std::vector<Finding>& findings) {
  std::vector<Bottleneck> full;
  for (const Bundle& bundle : run.load.bundles) {
    if (run.load.share(bundle.saturated) < kLastingShare || taper(run.seen, bundle.node) <= 1)
      continue;
    const std::size_t port = std::ranges::max(
        bundle.ports, {}, [&](std::size_t each) { return run.load.ports[each].queue_area; });
    full.push_back({bundle.node, port, bundle.saturated});
  }
  if (full.empty()) return;
  const std::vector<std::string> where = switches_of(run, full);
  const auto [node, port, saturated] = full.front();
  findings.push_back(
      {.kind = "oversubscription",
       .weight = run.load.share(saturated),
       .where = where,
       .port = port,
       .evidence = fmt::format(
           "{} has {:.3g} times as much bandwidth down as up, and its uplinks together were full "
           "for {} of the busy time; at {}, {}",
           where.front(), taper(run.seen, node), percent(run.load.share(saturated)),
           run.seen.name_of(port), queue_evidence(run.seen, run.seen.ports[port])),
       .remedy = "Add uplinks, or place the hosts that talk most under one switch."});
}

// A torus, a HyperX and a dragonfly's groups have no tier above.
void check_peers(const Case& run, std::vector<Finding>& findings) {
  // A link with one host's traffic can be full and still keep up, but then it has no deep queue.
  const Bytes deep_queue = 4 * standing_queue(run.seen.design);
  std::vector<Bottleneck> full;
  for (std::size_t port = 0; port < run.seen.ports.size(); ++port) {
    const Time saturated = run.load.ports[port].saturated;
    if (run.seen.joins_switches(port) && run.seen.src(port).tier == run.seen.dst(port).tier &&
        !is_global_link(run.seen, port) && !run.seen.ports[port].rotates() &&
        run.load.share(saturated) >= kLastingShare &&
        run.seen.ports[port].max_queue >= deep_queue) {
      full.push_back({run.seen.ports[port].src, port, saturated});
    }
  }
  if (full.empty()) return;
  const std::vector<std::string> where = switches_of(run, full);
  const auto [node, port, saturated] = full.front();
  findings.push_back(
      {.kind = "oversubscription",
       .weight = run.load.share(saturated) / 2,
       .where = where,
       .port = port,
       .evidence = fmt::format(
           "links between routers with more traffic than they can carry: {}; {} was full for {} of "
           "the busy time, and {}",
           full.size(), run.seen.name_of(port), percent(run.load.share(saturated)),
           queue_evidence(run.seen, run.seen.ports[port])),
       .remedy = run.seen.ports[port].circuit
                     ? "Give these blocks more circuits, or spread the flows over those they have."
                     : "Add parallel links, route adaptively, or place the hosts that talk most "
                       "nearer to each other."});
}

}  // namespace

std::vector<Finding> find_oversubscription(const Case& run) {
  std::vector<Finding> findings;
  check_tiers(run, findings);
  check_peers(run, findings);
  return findings;
}

}  // namespace netweave::playbook
