#include "tools/diagnose/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "core/display/readable.hpp"
#include "core/error.hpp"
#include "core/format.hpp"

namespace netweave::playbook {
namespace {

// A delay below this share of the good run's time is not traced to a host or port.
constexpr double kNoticeable = 0.01;
// A port without a finding is named only if it explains this share of the network's delay.
constexpr double kFairShare = 1.0 / 3;

// Each step waits for its busiest rank. Steps that were not recorded count as the mean.
Time critical_compute(const SeenWorkload& workload) {
  std::map<std::int64_t, Time> longest;
  for (const SeenRankStep& one : workload.rank_steps) {
    longest[one.step] = std::max(longest[one.step], one.compute);
  }
  Time sum = 0;
  for (const auto& [step, compute] : longest) sum += compute;
  if (longest.empty() || workload.steps <= std::ssize(longest)) return sum;
  return sum / std::ssize(longest) * workload.steps;
}

std::size_t most_slowed_host(const SeenWorkload& slow, const SeenWorkload& good) {
  std::map<std::size_t, Time> growth;
  // Rows are compared rank by rank, which works even if the two runs placed the ranks differently.
  for (std::size_t row = 0; row < slow.rank_steps.size(); ++row) {
    growth[slow.rank_steps[row].host] +=
        slow.rank_steps[row].compute - good.rank_steps[row].compute;
  }
  return std::ranges::max_element(growth, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

// Time spent paused is left out, since another port causes it.
Time own_backlog(const Case& run, std::size_t port) {
  return std::max<Time>(0, run.load.ports[port].backlogged - run.seen.ports[port].paused);
}

// Returns the port of the first finding that the good run lacks.
std::optional<std::size_t> port_of_new_finding(const Verdict& verdict, const Case& good) {
  const Verdict before = follow_playbook(good);
  for (const Finding& finding : verdict.findings) {
    const auto is_same = [&](const Finding& old) {
      return old.kind == finding.kind && old.where == finding.where;
    };
    if (finding.port && std::ranges::none_of(before.findings, is_same)) return finding.port;
  }
  return std::nullopt;
}

struct Culprit {
  std::size_t port = 0;
  double cost = 0;  // the time that it would explain
};

// A slowed job changes every port a little, so the worst must cost twice as much as the next.
std::optional<Culprit> clear_worst(std::vector<Culprit> all) {
  std::ranges::stable_sort(all, std::greater{}, &Culprit::cost);
  if (all.empty() || (all.size() > 1 && all[0].cost < 2 * all[1].cost)) return std::nullopt;
  return all.front();
}

// Each port that both runs have, with its row in the slow and in the good one.
using PortPairs = std::vector<std::pair<std::size_t, std::size_t>>;

PortPairs matching_ports(const Observations& slow, const Observations& good) {
  std::map<std::string, std::size_t> rows;
  for (std::size_t port = 0; port < good.ports.size(); ++port) rows[good.name_of(port)] = port;
  PortPairs pairs;
  for (std::size_t port = 0; port < slow.ports.size(); ++port) {
    const auto match = rows.find(slow.name_of(port));
    if (match != rows.end()) pairs.emplace_back(port, match->second);
  }
  return pairs;
}

Time longest_interval(const Observations& seen) {
  Time longest = 0;
  seen.for_each_interval([&](const Interval& now) { longest = std::max(longest, now.length()); });
  return longest;
}

// Returns each port's peak rate in bytes per picosecond, over periods of at least `window`.
std::vector<double> peak_rates(const Observations& seen, Time window) {
  std::vector<double> peaks(seen.ports.size());
  std::vector<Bytes> sent(seen.ports.size());
  Time length = 0;
  seen.for_each_interval([&](const Interval& now) {
    length += now.length();
    for (std::size_t port = 0; port < sent.size(); ++port) sent[port] += now.tx_bytes[port];
    if (length < window) return;
    for (std::size_t port = 0; port < sent.size(); ++port) {
      peaks[port] =
          std::max(peaks[port], static_cast<double>(sent[port]) / static_cast<double>(length));
      sent[port] = 0;
    }
    length = 0;
  });
  return peaks;
}

// A host shows no queue for a slow link of its own, but it never reaches its former peak rate.
// Switches' ports are left out, as those downstream just pass the lower rate on.
std::optional<Culprit> slowed_sender(const Observations& slow, const Observations& good,
                                     const PortPairs& pairs) {
  // A peak below this share of the port's rate may be only ACKs, which follow another host's data.
  constexpr double kLeastPeak = 0.2;
  // The peak must fall to this share of the former one. A smaller fall can come from how bursts
  // line up with the intervals.
  constexpr double kFallen = 0.8;
  const Time window = std::max(longest_interval(slow), longest_interval(good));
  const std::vector<double> now = peak_rates(slow, window);
  const std::vector<double> before = peak_rates(good, window);
  std::vector<Culprit> all;
  for (const auto& [port, match] : pairs) {
    const SeenPort& own = slow.ports[port];
    if (!slow.is_last_hop(own.reverse) || own.paused > good.ports[match].paused || now[port] == 0 ||
        before[match] < kLeastPeak * good.ports[match].capacity(1) ||
        now[port] > kFallen * before[match]) {
      continue;
    }
    const auto sent = static_cast<double>(own.tx_bytes);
    all.push_back({.port = port, .cost = (sent / now[port]) - (sent / before[match])});
  }
  return clear_worst(std::move(all));
}

// A cable's two directions count together, under the name of the worse.
std::optional<Culprit> grown_backlog(const Case& slow, const Case& good, const PortPairs& pairs) {
  std::vector<Time> growth(slow.seen.ports.size());
  for (const auto& [port, match] : pairs) {
    growth[port] = std::max<Time>(0, own_backlog(slow, port) - own_backlog(good, match));
  }
  std::vector<Culprit> all;
  for (std::size_t port = 0; port < growth.size(); ++port) {
    const std::size_t back = slow.seen.ports[port].reverse;
    if (std::pair(growth[port], port) < std::pair(growth[back], back)) continue;
    all.push_back({.port = port, .cost = static_cast<double>(growth[port] + growth[back])});
  }
  return clear_worst(std::move(all));
}

// Returns the ports that may explain the delay, the likeliest first.
std::vector<Culprit> culprits_of(const Case& slow, const Verdict& verdict, const Case& good) {
  // A finding would seem new only because one engine cannot show it.
  if (slow.seen.has_packets != good.seen.has_packets) return {};
  if (const auto port = port_of_new_finding(verdict, good)) {
    return {{.port = *port, .cost = static_cast<double>(slow.seen.duration)}};
  }
  if (!slow.seen.has_packets || !slow.seen.has_telemetry || !good.seen.has_telemetry) return {};
  const PortPairs pairs = matching_ports(slow.seen, good.seen);
  std::vector<Culprit> culprits;
  for (const auto& one :
       {slowed_sender(slow.seen, good.seen, pairs), grown_backlog(slow, good, pairs)}) {
    if (one) culprits.push_back(*one);
  }
  return culprits;
}

std::optional<std::size_t> port_to_blame(const std::vector<Culprit>& culprits, Time lost) {
  for (const Culprit& one : culprits) {
    if (one.cost >= kFairShare * static_cast<double>(lost)) return one.port;
  }
  return std::nullopt;
}

// Collectives count by their buffers, so that another algorithm is still the same job.
void check_same_bytes(const SeenWorkload& slow, const SeenWorkload& good) {
  const auto check = [&](const std::string& what, double now, double before) {
    if (std::abs(now - before) <= kNoticeable * std::max(now, before)) return;
    throw ValueError(
        fmt::format("'{}' has {} of {} here and {} in the slow run, so it is not the same job",
                    slow.name, readable_size(before), what, readable_size(now)));
  };
  std::map<std::string, std::pair<double, double>> by_operation;
  for (const auto& [op, bytes] : slow.collective_bytes) by_operation[op].first = bytes;
  for (const auto& [op, bytes] : good.collective_bytes) by_operation[op].second = bytes;
  for (const auto& [op, bytes] : by_operation)
    check(op + " over all ranks", bytes.first, bytes.second);
  // A job on the ideal network has no flows.
  if (by_operation.empty() && slow.bytes > 0 && good.bytes > 0)
    check("flows", static_cast<double>(slow.bytes), static_cast<double>(good.bytes));
}

void check_same_work(const SeenWorkload& slow, const SeenWorkload& good) {
  if (!slow.is_finished || !good.is_finished) {
    throw ValueError(fmt::format("'{}' did not finish in {}, so its times cannot be compared",
                                 slow.name, good.is_finished ? "the slow run" : "the baseline"));
  }
  if (slow.rank_steps.size() != good.rank_steps.size()) {
    throw ValueError(
        fmt::format("'{}' has other ranks or steps here, so it is not the same job", slow.name));
  }
  check_same_bytes(slow, good);
}

}  // namespace

std::vector<Difference> compare(const Case& slow, const Verdict& verdict, const Case& good) {
  const std::vector<Culprit> culprits = culprits_of(slow, verdict, good);
  std::vector<Difference> differences;
  for (const SeenWorkload& now : slow.seen.workloads) {
    // The slow run may have neighbours that the good one lacks.
    const auto before = std::ranges::find(good.seen.workloads, now.name, &SeenWorkload::name);
    if (before == good.seen.workloads.end()) continue;
    check_same_work(now, *before);
    Difference difference{.workload = now.name,
                          .baseline = before->end - before->start,
                          .time = now.end - now.start,
                          .compute = critical_compute(now) - critical_compute(*before)};
    difference.network = difference.time - difference.baseline - difference.compute;
    const double noticeable = kNoticeable * static_cast<double>(difference.baseline);
    if (static_cast<double>(difference.compute) > noticeable)
      difference.host = most_slowed_host(now, *before);
    if (static_cast<double>(difference.network) > noticeable)
      difference.port = port_to_blame(culprits, difference.network);
    differences.push_back(std::move(difference));
  }
  if (differences.empty()) {
    throw ValueError("has no workload of the same name; a baseline is a good run of the same job");
  }
  return differences;
}

}  // namespace netweave::playbook
