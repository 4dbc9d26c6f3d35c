// Finds a ring of switches, each held back by the next, with no receiver to blame.
#include <algorithm>
#include <map>

#include "core/display/readable.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "tools/diagnose/finding.hpp"

namespace netweave::playbook {
namespace {

// The watchdog trips again and again, and its first trips show the ring as well as the rest.
constexpr std::size_t kMostTrips = 32;

// Maps each stuck port to the time since which it has sent nothing.
using Stuck = std::map<std::size_t, Time>;

Stuck stuck_at(const Case& run, Time now) {
  const bool is_end = now == run.seen.duration;
  // At a watchdog's trip any pause counts, since the watchdog has already judged it too long.
  const Time least = is_end ? kStuck : 0;
  Stuck stuck;
  for (const SeenPause& pause : run.seen.pauses) {
    if (pause.from + least <= now && pause.until >= now) stuck.emplace(pause.port, pause.from);
  }
  for (std::size_t port = 0; is_end && port < run.seen.ports.size(); ++port) {
    const Time frozen = run.load.ports[port].frozen;
    if (frozen >= kStuck) stuck.emplace(port, now - frozen);
  }
  return stuck;
}

std::optional<std::size_t> waits_for(const Observations& seen, const Stuck& stuck,
                                     std::size_t port) {
  for (const std::size_t next : seen.dst(port).ports) {
    if (next != seen.ports[port].reverse && stuck.contains(next)) return next;
  }
  return std::nullopt;
}

std::vector<std::size_t> find_ring(const Observations& seen, Stuck stuck) {
  // A stuck receiver explains all that waits at its switch.
  std::vector<bool> is_explained(seen.nodes.size());
  for (const auto& [port, since] : stuck) {
    if (seen.is_last_hop(port)) is_explained[seen.ports[port].src] = true;
  }
  std::erase_if(stuck, [&](const auto& entry) {
    return !seen.joins_switches(entry.first) || is_explained[seen.ports[entry.first].dst];
  });
  const auto waits_for_none = [&](const auto& entry) {
    return !waits_for(seen, stuck, entry.first);
  };
  for (std::size_t removed = 1; removed > 0;) removed = std::erase_if(stuck, waits_for_none);
  if (stuck.empty()) return {};

  std::vector<std::size_t> walk;
  std::size_t port = stuck.begin()->first;
  for (; std::ranges::find(walk, port) == walk.end(); port = *waits_for(seen, stuck, port)) {
    walk.push_back(port);
  }
  return {std::ranges::find(walk, port), walk.end()};
}

}  // namespace

std::vector<Finding> find_pfc_deadlock(const Case& run) {
  const Observations& seen = run.seen;
  std::vector<Time> moments = seen.watchdog_trips;
  moments.resize(std::min(moments.size(), kMostTrips));
  moments.insert(moments.begin(), seen.duration);
  for (const Time now : moments) {
    const Stuck stuck = stuck_at(run, now);
    const std::vector<std::size_t> ring = find_ring(seen, stuck);
    if (ring.empty()) continue;
    std::vector<std::string> where;
    Time closed = 0;
    for (const std::size_t port : ring) {
      where.push_back(seen.src(port).name);
      closed = std::max(closed, stuck.at(port));
    }
    return {
        {.kind = "pfc_deadlock",
         .precedence = Precedence::standstill,
         .where = where,
         .port = ring.front(),
         .evidence = fmt::format(
             "each of {} -> {} was held back by the next, without a break from {} until {} at {}",
             join(where, " -> "), where.front(), readable_time(static_cast<double>(closed)),
             now == seen.duration ? "the run ended" : "the watchdog tripped",
             readable_time(static_cast<double>(now))),
         .remedy = "Remove the routes that close the ring, such as those that go down and up "
                   "again, or give them another class. A watchdog only limits the harm."}};
  }
  return {};
}

}  // namespace netweave::playbook
