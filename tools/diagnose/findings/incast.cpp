// Finds links to a receiver that many senders fill at once.
#include <algorithm>
#include <map>

#include "core/display/readable.hpp"
#include "core/format.hpp"
#include "tools/diagnose/finding.hpp"

namespace netweave::playbook {
namespace {

// This many senders are an incast if they persist, and twice as many are one however briefly.
constexpr std::size_t kManySenders = 4;

// Returns the NIC that the host shares, or else the host itself.
std::size_t endpoint_of(const Observations& seen, std::size_t host) {
  for (const std::size_t port : seen.nodes[host].ports) {
    const SeenNode& next = seen.dst(port);
    if (!next.is_switch() && !next.is_host && !next.is_scale_up) return seen.ports[port].dst;
  }
  return host;
}

// Returns, for each last hop, the hosts that were sending through it when its queue was longest.
std::vector<std::vector<std::size_t>> senders_at_peak(const Case& run) {
  std::vector<std::vector<std::size_t>> senders(run.seen.ports.size());
  for (const SeenFlow& flow : run.seen.flows) {
    for (const std::size_t out : run.seen.nodes[endpoint_of(run.seen, flow.dst)].ports) {
      const std::size_t port = run.seen.ports[out].reverse;
      const PortLoad& load = run.load.ports[port];
      if (run.seen.is_last_hop(port) && flow.start < load.peak_until && flow.end > load.peak_from) {
        senders[port].push_back(flow.src);
      }
    }
  }
  for (std::vector<std::size_t>& hosts : senders) {
    std::ranges::sort(hosts);
    hosts.erase(std::ranges::unique(hosts).begin(), hosts.end());
  }
  return senders;
}

// Follows how many hosts are sending to one endpoint, as time goes on.
class Senders {
 public:
  void add(const SeenFlow& flow) {
    changes_.emplace(flow.start, std::pair(flow.src, 1));
    changes_.emplace(flow.end, std::pair(flow.src, -1));
  }

  std::size_t count_at(Time time) {
    for (; !changes_.empty() && changes_.begin()->first <= time; changes_.erase(changes_.begin())) {
      const auto [host, change] = changes_.begin()->second;
      open_flows_[host] += change;
      if (open_flows_[host] == 0) open_flows_.erase(host);
    }
    return open_flows_.size();
  }

 private:
  std::multimap<Time, std::pair<std::size_t, int>> changes_;
  std::map<std::size_t, int> open_flows_;  // by sender
};

// Returns, for each last hop, how long it was full while many hosts were sending through it.
std::vector<Time> crowded_times(const Case& run) {
  const Observations& seen = run.seen;
  std::map<std::size_t, Senders> senders;
  for (const SeenFlow& flow : seen.flows) {
    for (const std::size_t out : seen.nodes[endpoint_of(seen, flow.dst)].ports) {
      const std::size_t port = seen.ports[out].reverse;
      if (seen.is_last_hop(port) && run.load.share(run.load.ports[port].saturated) >= kLastingShare)
        senders[port].add(flow);
    }
  }
  std::vector<Time> crowded(seen.ports.size());
  if (senders.empty()) return crowded;
  seen.for_each_interval([&](const Interval& now) {
    for (auto& [port, hosts] : senders) {
      if (is_full(seen, now, port) &&
          hosts.count_at(now.start + (now.length() / 2)) >= kManySenders)
        crowded[port] += now.length();
    }
  });
  return crowded;
}

// Returns the median over last hops. An incast must stand out from it, since in an all-to-all every
// host has many senders.
double usual_queue_area(const Case& run) {
  std::vector<double> areas;
  for (std::size_t port = 0; port < run.seen.ports.size(); ++port) {
    const SeenPort& own = run.seen.ports[port];
    if (run.seen.is_last_hop(port) && own.tx_bytes > 0)
      areas.push_back(run.load.ports[port].queue_area);
  }
  if (areas.empty()) return 0;
  std::ranges::sort(areas);
  return areas[(areas.size() - 1) / 2];
}

}  // namespace

std::vector<Finding> find_incast(const Case& run) {
  constexpr double kOutlier = 8;
  // The senders must be many for this share of the time that the port is full. It is below 1
  // because an incast's senders end one by one.
  constexpr double kThroughout = 0.75;
  const Observations& seen = run.seen;
  const auto senders = senders_at_peak(run);
  const std::vector<Time> crowded = crowded_times(run);
  const double usual = usual_queue_area(run);
  std::vector<Finding> findings;
  for (std::size_t port = 0; port < seen.ports.size(); ++port) {
    const SeenPort& own = seen.ports[port];
    const PortLoad& load = run.load.ports[port];
    const std::size_t count = senders[port].size();
    // Random traffic also brings a few senders together, but only for part of a port's full time.
    const bool is_lasting =
        run.load.share(crowded[port]) >= kLastingShare &&
        static_cast<double>(crowded[port]) >= kThroughout * static_cast<double>(load.saturated);
    const bool is_many = count >= 2 * kManySenders || (count >= kManySenders && is_lasting);
    const bool is_outlier = is_many && load.queue_area > kOutlier * usual;
    const bool overflows = count > 1 && own.discards > 0;
    if (load.saturated == 0 || (!is_outlier && !overflows)) continue;
    findings.push_back(
        {.kind = "incast",
         .weight = overflows ? weight_of_discards(seen, port) : run.load.share(load.saturated),
         .where = {seen.dst(port).name, seen.src(port).name},
         .port = port,
         .evidence =
             fmt::format("{} hosts were sending to {} at {}; {} was full for {}, and {}", count,
                         seen.dst(port).name, readable_time(static_cast<double>(load.peak_from)),
                         seen.name_of(port), readable_time(static_cast<double>(load.saturated)),
                         queue_evidence(run.seen, own)),
         .remedy = "Stagger the senders or spread the receivers, or bound what is in flight with a "
                   "window or receiver credit."});
  }
  return findings;
}

}  // namespace netweave::playbook
