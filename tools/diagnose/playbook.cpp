#include "tools/diagnose/playbook.hpp"

#include <algorithm>
#include <array>

#include "core/format.hpp"

namespace netweave::playbook {
namespace {

constexpr std::size_t kMostOfAKind = 10;
constexpr std::array kChecks{find_pfc_deadlock,     find_miswiring,     find_lossy_links,
                             find_degraded_links,   find_slow_hosts,    find_pfc_storms,
                             find_microburst_loss,  find_incast,        find_hot_global_links,
                             find_oversubscription, find_ecmp_imbalance};

bool comes_first(const Finding& one, const Finding& other) {
  return one.precedence != other.precedence ? one.precedence < other.precedence
                                            : one.weight > other.weight;
}

}  // namespace

Verdict follow_playbook(const Case& run) {
  Verdict verdict;
  for (const auto check : kChecks) {
    std::vector<Finding> found = check(run);
    std::ranges::stable_sort(found, comes_first);
    if (found.size() > kMostOfAKind) {
      verdict.notes.push_back(fmt::format("{} lesser findings of kind {} are left out",
                                          found.size() - kMostOfAKind, found.front().kind));
      found.resize(kMostOfAKind);
    }
    verdict.findings.insert(verdict.findings.end(), found.begin(), found.end());
  }
  std::ranges::stable_sort(verdict.findings, comes_first);

  if (!run.seen.has_telemetry) {
    verdict.notes.emplace_back(
        "the run has no telemetry, so slow links and congestion were not looked for");
  }
  if (!run.seen.design.cables) {
    verdict.notes.emplace_back(
        "the topology's file has gone or changed, so the wiring was not checked");
  }
  return verdict;
}

}  // namespace netweave::playbook
