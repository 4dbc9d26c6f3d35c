// Finds pauses that spread. Each paused link is followed downstream to the port that began it.
#include <algorithm>
#include <map>
#include <set>

#include "core/display/readable.hpp"
#include "core/format.hpp"
#include "tools/diagnose/finding.hpp"

namespace netweave::playbook {
namespace {

// A link counts as paused if it was paused for this share of the run.
constexpr double kPausedShare = 0.02;

bool is_paused(const Observations& seen, std::size_t port) {
  const SeenPort& own = seen.ports[port];
  return own.paused > 0 &&
         static_cast<double>(own.paused) >= kPausedShare * static_cast<double>(seen.duration);
}

// Follows the pauses to a port that a host pauses, or that is congested without being paused.
// Returns nothing for a ring.
std::optional<std::size_t> source_of(const Case& run, std::size_t port) {
  const Observations& seen = run.seen;
  const auto held = [&](std::size_t next) {
    return std::pair(run.load.ports[next].queue_area, seen.ports[next].max_queue);
  };
  std::set<std::size_t> passed;
  while (is_paused(seen, port) && !seen.dst(port).is_host) {
    if (!passed.insert(port).second) return std::nullopt;
    std::vector<std::size_t> onward = seen.dst(port).ports;
    std::erase(onward, seen.ports[port].reverse);
    if (onward.empty()) return std::nullopt;
    port = std::ranges::max(onward, {}, held);
  }
  return port;
}

// Returns the hosts that were paused while they had traffic for hosts other than the source's
// receiver. If the source is inside the fabric, counters cannot tell whose traffic crosses it.
std::vector<std::string> victims_of(const Observations& seen, std::size_t source,
                                    const std::vector<std::size_t>& tree) {
  if (!seen.is_last_hop(source)) return {};
  std::vector<bool> is_in_tree(seen.ports.size());
  for (const std::size_t port : tree) is_in_tree[port] = true;
  std::map<std::size_t, std::pair<Time, Time>> held;  // by node, from its first pause to its last
  for (const SeenPause& pause : seen.pauses) {
    if (!is_in_tree[pause.port]) continue;
    auto& span =
        held.try_emplace(seen.ports[pause.port].src, pause.from, pause.until).first->second;
    span.second = std::max(span.second, pause.until);
  }
  std::set<std::size_t> hosts;
  for (const SeenFlow& flow : seen.flows) {
    const auto span = held.find(flow.src);
    if (span != held.end() && flow.dst != seen.ports[source].dst && flow.end > span->second.first &&
        flow.start < span->second.second) {
      hosts.insert(flow.src);
    }
  }
  std::vector<std::string> names;
  names.reserve(hosts.size());
  for (const std::size_t host : hosts) names.push_back(seen.nodes[host].name);
  return names;
}

Finding describe(const Observations& seen, std::size_t source,
                 const std::vector<std::size_t>& tree) {
  const SeenPort& own = seen.ports[source];
  const bool is_from_host = is_paused(seen, source);
  Time longest = 0;
  std::int64_t discarded = 0;
  for (const std::size_t port : tree) {
    longest = std::max(longest, seen.ports[port].paused);
    discarded += seen.ports[port].watchdog_discards;
  }
  Finding finding{.kind = "pfc_storm",
                  .precedence = is_from_host ? Precedence::fault : Precedence::consequence,
                  .weight = static_cast<double>(longest) / static_cast<double>(seen.duration),
                  .where = {seen.src(source).name, seen.dst(source).name},
                  .port = source,
                  .evidence = {},
                  .remedy = {},
                  .victims = victims_of(seen, source, tree)};
  if (is_from_host) {
    std::ranges::reverse(finding.where);
    finding.evidence =
        fmt::format("{} paused {} for {}, {} of the run", seen.dst(source).name,
                    seen.src(source).name, readable_time(static_cast<double>(own.paused)),
                    percent(static_cast<double>(own.paused) / static_cast<double>(seen.duration)));
    finding.remedy =
        "Find out why the host takes data so slowly (PCIe, memory, NIC firmware), and "
        "set a PFC watchdog that trips sooner.";
  } else {
    finding.evidence =
        fmt::format("{} is congested, and {}", seen.name_of(source), queue_evidence(seen, own));
    finding.remedy =
        "Relieve that port, and make senders slow down before PFC acts: mark earlier, "
        "or give them a window.";
  }
  finding.evidence += fmt::format("; links paused because of it: {}, for up to {} of the run",
                                  tree.size(), percent(finding.weight));
  if (discarded > 0)
    finding.evidence += fmt::format("; packets dropped by the watchdog: {}", discarded);
  if (!finding.victims.empty()) {
    finding.evidence += "; held up with traffic for other hosts: " + some_of(finding.victims);
  }
  return finding;
}

}  // namespace

std::vector<Finding> find_pfc_storms(const Case& run) {
  const Observations& seen = run.seen;
  std::map<std::size_t, std::vector<std::size_t>> trees;
  for (std::size_t port = 0; port < seen.ports.size(); ++port) {
    if (!is_paused(seen, port)) continue;
    if (const auto source = source_of(run, port)) trees[*source].push_back(port);
  }
  std::vector<Finding> findings;
  for (const auto& [source, tree] : trees) {
    // A switch that pauses only the hosts that overload it is doing its job.
    const bool has_spread = std::ranges::any_of(tree, [&](std::size_t port) {
      return seen.joins_switches(port) && run.load.share(seen.ports[port].paused) >= kLastingShare;
    });
    if (has_spread || is_paused(seen, source)) findings.push_back(describe(seen, source, tree));
  }
  return findings;
}

}  // namespace netweave::playbook
