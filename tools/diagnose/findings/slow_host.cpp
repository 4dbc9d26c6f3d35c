// Finds hosts that compute for longer than their peers, or do not take what they are sent.
#include <algorithm>
#include <cmath>
#include <map>

#include "core/display/readable.hpp"
#include "core/format.hpp"
#include "tools/diagnose/finding.hpp"

namespace netweave::playbook {
namespace {

constexpr double kSlow = 1.1;

// Ranks may differ in their work, so the yardstick is the median of a pipeline's heaviest stage.
// Where the roles are not known, it is the median of all if most agree with that, or else the first
// below the top sixteenth. The times are sorted, the longest first.
double usual_compute(const std::vector<double>& times, std::size_t stages) {
  constexpr double kAlike = 0.02;
  if (stages > 0) return times.at(times.size() / stages / 2);
  const double median = times.at(times.size() / 2);
  const auto alike = std::ranges::count_if(
      times, [&](double time) { return std::abs(time - median) < kAlike * median; });
  return 2 * alike > std::ssize(times) ? median : times.at((times.size() + 12) / 16);
}

void check_compute(const Observations& seen, std::size_t workload, std::vector<Finding>& findings) {
  const SeenWorkload& job = seen.workloads[workload];
  std::map<std::size_t, double> totals;
  for (const SeenRankStep& one : job.rank_steps)
    totals[one.host] += static_cast<double>(one.compute);
  std::vector<double> sorted;
  sorted.reserve(totals.size());
  for (const auto& [host, total] : totals) sorted.push_back(total);
  if (sorted.size() < 2) return;
  std::ranges::sort(sorted, std::greater{});
  const double usual = usual_compute(sorted, seen.design.pipeline_stages[workload]);
  for (const auto& [host, total] : totals) {
    if (usual == 0 || total <= kSlow * usual) continue;
    findings.push_back(
        {.kind = "slow_host",
         .precedence = Precedence::fault,
         .weight = 1 - (usual / total),
         .where = {seen.nodes[host].name},
         .evidence = fmt::format("{} computed for {} in '{}', {:.2f} times the {} of its peers",
                                 seen.nodes[host].name, readable_time(total), job.name,
                                 total / usual, readable_time(usual)),
         .remedy = "Unless it has more work, check its GPU's clocks, temperature and memory "
                   "errors, or give its rank to a "
                   "spare host."});
  }
}

// Reports a host that does not take its data. With PFC it pauses its switch instead, which is
// reported as a storm.
void check_receiver(const Case& run, std::size_t port, std::vector<Finding>& findings) {
  const Observations& seen = run.seen;
  const SeenPort& own = seen.ports[port];
  // What a NIC discards is counted on its own side of the link.
  const std::int64_t discards = seen.ports[own.reverse].discards;
  const Time frozen = own.paused == 0 ? run.load.ports[port].frozen : 0;
  if (discards == 0 && frozen < kStuck) return;
  const std::string& host = seen.dst(port).name;
  findings.push_back(
      {.kind = "slow_host",
       .precedence = Precedence::fault,
       .weight = discards == 0 ? 1
                               : std::min(1.0, static_cast<double>(discards * seen.design.packet) /
                                                   static_cast<double>(own.tx_bytes + 1)),
       .where = {host},
       .port = port,
       .evidence =
           discards > 0
               ? fmt::format("packets that the NIC of {} discarded for want of buffer: {}", host,
                             readable_count(static_cast<double>(discards)))
               : fmt::format("{} took nothing for the last {}, though packets waited at {}", host,
                             readable_time(static_cast<double>(frozen)), seen.name_of(port)),
       .remedy = "Find out why the host takes data so slowly (PCIe, memory, NIC firmware)."});
}

}  // namespace

std::vector<Finding> find_slow_hosts(const Case& run) {
  std::vector<Finding> findings;
  for (std::size_t job = 0; job < run.seen.workloads.size(); ++job) {
    check_compute(run.seen, job, findings);
  }
  for (std::size_t port = 0; port < run.seen.ports.size(); ++port) {
    if (run.seen.is_last_hop(port) && run.seen.dst(port).is_host)
      check_receiver(run, port, findings);
  }
  return findings;
}

}  // namespace netweave::playbook
