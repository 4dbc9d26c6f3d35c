// Finds an uplink that gets more of a switch's flows than a fair hash would give it. A fair hash
// also makes large flows collide, which is reported as ordinary.
#include <algorithm>

#include "core/format.hpp"
#include "tools/diagnose/chance.hpp"
#include "tools/diagnose/finding.hpp"

namespace netweave::playbook {
namespace {

// If the bundle is used more than this beside its busiest link, spreading would gain little.
constexpr double kMostUse = 0.7;

Finding imbalance(const Case& run, std::size_t port, double weight, std::string evidence) {
  return {.kind = "ecmp_imbalance",
          .weight = weight,
          .where = run.ends(port),
          .port = port,
          .evidence = std::move(evidence) + "; " + queue_evidence(run.seen, run.seen.ports[port]),
          .remedy =
              "Check the hash's fields, seeds and weights, or spread the flows: more queue "
              "pairs, adaptive routing or spraying."};
}

std::string links_of(const Observations& seen, const Bundle& bundle) {
  return fmt::format("the {} links {} {}", bundle.ports.size(),
                     bundle.is_upward ? "up from" : "down to", seen.nodes[bundle.node].name);
}

std::optional<Finding> unfair_hash(const Case& run, const Bundle& bundle, const FlowIndex& index) {
  const Observations& seen = run.seen;
  if (seen.design.has_groups) return std::nullopt;
  const auto sent = [&](std::size_t port) {
    return static_cast<double>(seen.ports[port].tx_bytes);
  };
  const std::size_t port = std::ranges::max(bundle.ports, {}, sent);
  double all = 0;
  for (const std::size_t each : bundle.ports) all += sent(each);
  const double fair = fair_shares(seen, bundle, port).second;
  if (!run.load.ports[port].reached_rate || fair * all > kMostUse * sent(port)) return std::nullopt;

  const FlowIndex::Flows flows =
      bundle.is_upward ? index.leaving(bundle.node) : index.entering(bundle.node);
  std::vector<double> sizes;
  for (const SeenFlow* flow : flows) {
    if (flow->is_delivered) sizes.push_back(static_cast<double>(flow->bytes));
  }
  // Headers and acknowledgements only add to what the other links sent, so they cause no alarm.
  const double surprise = surprise_of_shortfall(
      sizes, share_carried(seen, bundle, flows) * (1 - fair), all - sent(port));
  if (!is_beyond_chance(surprise, static_cast<double>(seen.ports.size()))) return std::nullopt;
  return imbalance(run, port, (sent(port) / all) - fair,
                   fmt::format("{} carried {} of the bytes on {}, which a fair hash of {} flows "
                               "would not do",
                               seen.name_of(port), percent(sent(port) / all),
                               links_of(seen, bundle), sizes.size()));
}

std::optional<Finding> full_alone(const Case& run, const Bundle& bundle) {
  // Even sprayed packets favour one link for a round trip or two.
  constexpr Time kShortest = 30 * kMicrosecond;
  const std::size_t port = std::ranges::max(
      bundle.ports, {}, [&](std::size_t each) { return run.load.ports[each].saturated_alone; });
  const PortLoad& load = run.load.ports[port];
  const double share = run.load.share(load.saturated_alone);
  if (share < kLastingShare || load.saturated_alone < kShortest) return std::nullopt;
  const double use = load.bundle_busy_meanwhile / static_cast<double>(load.saturated_alone);
  // A queue shorter than a round trip over two tiers delays little, and alarms no sender. Without
  // packets, a link that one flow fills looks the same as a collision.
  const SeenPort& own = run.seen.ports[port];
  const bool is_harmless = static_cast<double>(own.max_queue) < own.capacity(8 * own.delay) &&
                           own.marks + own.trims + own.discards == 0;
  if (use > kMostUse || is_harmless) return std::nullopt;
  Finding finding =
      imbalance(run, port, share * (1 - use),
                fmt::format("{} was full for {} of the busy time while {} averaged {}",
                            run.seen.name_of(port), percent(share), links_of(run.seen, bundle),
                            percent(use)));
  if (run.seen.design.has_groups) {
    finding.precedence = Precedence::ordinary;
    finding.evidence = "the way to another group can fix a flow's uplink: " + finding.evidence;
    finding.remedy = "Routing that detours would spread the flows.";
  } else if (run.seen.reduces_in_switches) {
    finding.precedence = Precedence::ordinary;
    finding.evidence =
        "a reduction tree keeps to one uplink, and other flows can collide: " + finding.evidence;
    finding.remedy = "Only those other flows can be spread";
  } else if (!run.seen.design.spreads_packets) {
    finding.precedence = Precedence::ordinary;
    finding.evidence = "flows collided, as they also do under a fair hash: " + finding.evidence;
    finding.remedy = "More queue pairs, adaptive routing or spraying would spread them";
  }
  return finding;
}

}  // namespace

std::vector<Finding> find_ecmp_imbalance(const Case& run) {
  const FlowIndex index(run.seen);
  std::vector<Finding> findings;
  for (const Bundle& bundle : run.load.bundles) {
    std::optional<Finding> finding = unfair_hash(run, bundle, index);
    // The links are chosen on the way up.
    if (finding && !bundle.is_upward) finding->precedence = Precedence::consequence;
    if (!finding) finding = full_alone(run, bundle);
    if (finding) findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace netweave::playbook
