// A port that has packets waiting and is not held back sends at its rate. One that instead sends at
// a lower, perfectly level rate has lost lanes or speed.
#include <algorithm>

#include "core/format.hpp"
#include "tools/diagnose/finding.hpp"

namespace netweave::playbook {
namespace {

constexpr double kHealthyUse = 0.92;
// A plateau needs this many intervals in a row, or fewer if the queue exceeds what each one sent.
constexpr int kPlateau = 8;
constexpr int kDeepPlateau = 3;

struct Plateau {
  Time from = 0;
  Time until = 0;
  int intervals = 0;
  int deep_intervals = 0;
  double sent = 0;
  // The shares of the line rate that agree with every interval, give or take a packet.
  double least = 0;
  double most = 1;

  [[nodiscard]] Time length() const { return until - from; }
  // Bursts that repeat once an interval also look level, with a shallow queue. So with such a
  // queue the rate must be one that a link can fall back to: some eighths of its own.
  [[nodiscard]] bool is_proven() const {
    const bool is_whole_lanes = std::ceil(8 * least) <= 8 * most;
    return deep_intervals >= kDeepPlateau || (intervals >= kPlateau && is_whole_lanes);
  }
};

// Waiting for credit shows in no counter, so a backlog at the next switch is taken as a sign of it.
bool may_lack_credit(const Observations& seen, const Interval& now, std::size_t port) {
  if (!seen.design.uses_credits || seen.dst(port).is_host) return false;
  const SeenPort& own = seen.ports[port];
  return std::ranges::any_of(seen.dst(port).ports, [&](std::size_t next) {
    return next != own.reverse &&
           static_cast<double>(now.max_queue[next]) >= own.capacity(own.delay);
  });
}

// A scheduled fabric with a full link holds last hops to a level rate, as its queues are remote.
bool may_starve_last_hops(const Observations& seen, const Interval& now) {
  if (!seen.design.is_scheduled) return false;
  for (std::size_t port = 0; port < seen.ports.size(); ++port) {
    if (seen.joins_switches(port) && static_cast<double>(now.tx_bytes[port]) >
                                         kHealthyUse * seen.ports[port].capacity(now.length()))
      return true;
  }
  return false;
}

void extend(Plateau& plateau, const Observations& seen, const Interval& now, std::size_t port) {
  const auto sent = static_cast<double>(now.tx_bytes[port]);
  const SeenPort& own = seen.ports[port];
  const double capacity = own.capacity(now.length());
  // Over whole cycles, a rotor's circuit is level at its duty.
  const double usable = own.circuit ? own.circuit->duty * capacity : capacity;
  const bool is_scale_up = seen.src(port).is_scale_up;
  const auto packet =
      static_cast<double>(is_scale_up ? seen.design.scale_up_unit : seen.design.packet);
  // Collectives pace themselves within a server, so a level rate there needs a lasting queue.
  const Bytes least_queue = is_scale_up
                                ? std::max(8 * seen.design.scale_up_unit, now.tx_bytes[port])
                                : standing_queue(seen.design);
  if (now.max_queue[port] < least_queue || now.paused[port] > 0 || sent == 0 ||
      sent + packet > kHealthyUse * usable || may_lack_credit(seen, now, port)) {
    plateau = {};
    return;
  }
  const double least = (sent - packet) / capacity;
  const double most = (sent + packet) / capacity;
  if (plateau.intervals == 0 || least > plateau.most || most < plateau.least) {
    plateau = {.from = now.start};
  }
  plateau.until = now.end;
  ++plateau.intervals;
  plateau.deep_intervals += static_cast<int>(now.max_queue[port] >= now.tx_bytes[port]);
  plateau.sent += sent;
  plateau.least = std::max(plateau.least, least);
  plateau.most = std::min(plateau.most, most);
}

std::vector<Plateau> longest_plateaus(const Observations& seen) {
  std::vector<Plateau> current(seen.ports.size());
  std::vector<Plateau> longest(seen.ports.size());
  if (!seen.has_packets) return longest;
  seen.for_each_interval([&](const Interval& now) {
    const bool may_starve = may_starve_last_hops(seen, now);
    for (std::size_t port = 0; port < current.size(); ++port) {
      const bool is_to_gpu = seen.src(port).is_scale_up && seen.dst(port).is_host;
      if (!seen.src(port).is_switch() && !is_to_gpu) continue;
      if (may_starve && seen.is_last_hop(port) && !is_to_gpu) {
        current[port] = {};
        continue;
      }
      extend(current[port], seen, now, port);
      if (current[port].is_proven() && current[port].length() > longest[port].length()) {
        longest[port] = current[port];
      }
    }
  });
  return longest;
}

}  // namespace

Finding degraded_link(const Case& run, std::size_t port, double use, Time length,
                      const std::string& how) {
  const Observations& seen = run.seen;
  const double gbps = static_cast<double>(seen.ports[port].rate) / kGbps;
  const bool needs_credit = seen.design.uses_credits && !seen.is_scale_up(port);
  return {
      .kind = "degraded_link",
      .precedence = Precedence::fault,
      .weight = (1 - use) * std::min(1.0, run.load.share(length)),
      .where = run.ends(port),
      .port = port,
      .evidence = fmt::format("{} sent a level {:.{}g} Gb/s of its {:.4g} {}", seen.name_of(port),
                              use * gbps, use * gbps < 999 ? 3 : 4, gbps, how),
      .remedy = std::string("Check the speed and lanes that both ends negotiated, and reseat or "
                            "replace the cable; until then, take the link out of routing.") +
                (needs_credit ? " Too few credits for the cable, or a slow receiver, look the same."
                              : "")};
}

std::vector<Finding> find_degraded_links(const Case& run) {
  const Observations& seen = run.seen;
  const std::vector<Plateau> plateaus = longest_plateaus(seen);
  std::vector<Finding> findings;
  for (std::size_t port = 0; port < plateaus.size(); ++port) {
    const SeenPort& own = seen.ports[port];
    const Plateau& plateau = plateaus[port];
    // A cable gets one finding, for the direction with the longer plateau.
    if (!plateau.is_proven() || std::pair(plateaus[own.reverse].length(), port) >
                                    std::pair(plateau.length(), own.reverse)) {
      continue;
    }
    const double use = plateau.sent / own.capacity(plateau.length());
    findings.push_back(degraded_link(
        run, port, use, plateau.length(),
        fmt::format("{}, though it had a queue and was not paused; {}",
                    readable_span({plateau.from, plateau.until}), queue_evidence(seen, own))));
  }
  const std::vector<Finding> capped = find_capped_links(run, findings);
  findings.insert(findings.end(), capped.begin(), capped.end());
  return findings;
}

}  // namespace netweave::playbook
