#include "tools/diagnose/playbook.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "core/format.hpp"
#include "core/text.hpp"

namespace netweave::playbook {
namespace {

constexpr std::size_t kMostOfAKind = 10;

struct Check {
  std::vector<Finding> (*find)(const Case& run);
  // Those that need only the wiring, times or the links' bytes also serve a flow run.
  std::string_view kind_that_needs_packets = {};
};

constexpr auto kChecks = std::to_array<Check>({
    {find_pfc_deadlock, "pfc_deadlock"},
    {find_miswiring},
    {find_links_down},
    {find_lossy_links, "lossy_link"},
    {find_degraded_links},
    {find_slow_hosts},
    {find_pfc_storms, "pfc_storm"},
    {find_microburst_loss, "microburst_loss"},
    {find_incast},
    {find_dark_circuits},
    {find_hot_global_links},
    {find_oversubscription},
    {find_ecmp_imbalance},
});

bool comes_first(const Finding& one, const Finding& other) {
  return one.precedence != other.precedence ? one.precedence < other.precedence
                                            : one.weight > other.weight;
}

}  // namespace

Verdict follow_playbook(const Case& run) {
  Verdict verdict;
  std::vector<std::string> left_out;
  for (const auto& [find, kind_that_needs_packets] : kChecks) {
    if (!run.seen.has_packets && !kind_that_needs_packets.empty()) {
      left_out.emplace_back(kind_that_needs_packets);
      continue;
    }
    std::vector<Finding> found = find(run);
    std::ranges::stable_sort(found, comes_first);
    const auto ordinary = std::ranges::find(found, Precedence::ordinary, &Finding::precedence);
    if (ordinary != found.end())
      verdict.notes.push_back(ordinary->evidence + ". " + ordinary->remedy);
    found.erase(ordinary, found.end());
    if (found.size() > kMostOfAKind) {
      verdict.notes.push_back(fmt::format("{} lesser findings of kind {} are left out",
                                          found.size() - kMostOfAKind, found.front().kind));
      found.resize(kMostOfAKind);
    }
    verdict.findings.insert(verdict.findings.end(), found.begin(), found.end());
  }
  std::ranges::stable_sort(verdict.findings, comes_first);

  if (!left_out.empty()) {
    verdict.notes.push_back(
        fmt::format("the run is from the flow engine, so these were not looked for: {}, slow "
                    "receivers and full links between peer routers; they need engine: packet",
                    join(left_out, ", ")));
  }
  if (!run.seen.has_telemetry) {
    verdict.notes.emplace_back(
        "the run has no telemetry, so outages, slow links and congestion were not looked for");
  }
  if (!run.seen.design.cables) {
    verdict.notes.emplace_back(
        "the topology's file has gone or changed, so the wiring was not checked");
  }
  return verdict;
}

}  // namespace netweave::playbook
