#include "net/circuits/traffic_phases.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/quantity.hpp"
#include "core/results/workload_records.hpp"
#include "core/text.hpp"

namespace netweave {
namespace {

const SectionRegistration phase_section{{
    .name = "circuit_phase",
    .help = "A time at which the circuits are set, and the traffic that they are set for.",
    .parameters =
        {
            {"at", Type::time, "0us", "The first phase is at 0", "0..1000000s"},
            {"workloads", Type::text, "auto",
             "By name. Auto is each that has started, until later ones take half of its hosts", "",
             true},
            {"parallelism", Type::choice, "unset", "Counts only this part of their traffic",
             "tensor context pipeline expert data other", true},
            {"matrix", Type::any, "unset",
             "In place of the workloads' traffic: a row for each block, of what it sends to each"},
        },
}};

bool leaves_a_block(const TrafficPhase& phase) {
  for (std::size_t from = 0; from < phase.bytes.size(); ++from) {
    for (std::size_t to = 0; to < phase.bytes.size(); ++to) {
      if (from != to && phase.bytes[from][to] > 0) return true;
    }
  }
  return false;
}

class PhaseFinder {
 public:
  PhaseFinder(const ExpectedTraffic& traffic, std::span<const std::uint32_t> block_of,
              std::uint32_t blocks)
      : workloads_(traffic(block_of)), block_of_(block_of), blocks_(blocks) {}

  // The circuits for the first workloads are set before the run.
  [[nodiscard]] std::vector<TrafficPhase> at_each_start() const {
    std::set<Time> starts{first_start()};
    for (const ExpectedWorkload& workload : workloads_) {
      if (!workload.hosts.empty()) starts.insert(workload.start);
    }
    std::vector<TrafficPhase> phases;
    phases.reserve(starts.size());
    Chosen before;
    for (const Time start : starts) {
      Chosen running = running_at(start);
      phases.push_back(phase_of(start, running, {}));
      for (const ExpectedWorkload* workload : before) {
        if (std::ranges::count(running, workload) == 0)
          phases.back().ended.push_back(workload->name);
      }
      before = std::move(running);
    }
    phases.front().at = 0;
    return phases;
  }

  [[nodiscard]] TrafficPhase listed(const Settings& entry) const {
    const Time at = entry.time("at");
    TrafficPhase phase = phase_of(
        at, entry.has("workloads") ? named(entry) : running_at(std::max(at, first_start())),
        entry.has("parallelism") ? entry.texts("parallelism") : std::vector<std::string>());
    if (entry.has("matrix")) {
      entry.ignore("parallelism", "the matrix gives the traffic");
      phase.bytes = read_matrix(entry);
    }
    const char* source = entry.has("matrix") ? "matrix" : "parallelism";
    if (entry.has(source) && !leaves_a_block(phase))
      entry.warn(source, "has no traffic between blocks, so it shapes no circuits");
    return phase;
  }

 private:
  using Chosen = std::vector<const ExpectedWorkload*>;

  [[nodiscard]] Time first_start() const {
    std::optional<Time> first;
    for (const ExpectedWorkload& workload : workloads_) {
      if (!workload.hosts.empty()) first = std::min(workload.start, first.value_or(kForever));
    }
    return first.value_or(0);
  }

  // When a workload ends is not known, so it is taken to run until half of its hosts are used
  // again. Fewer would let a stray flow end a job.
  [[nodiscard]] Chosen running_at(Time time) const {
    std::vector<Time> last_start(block_of_.size(), kNever);
    for (const ExpectedWorkload& workload : workloads_) {
      if (workload.start > time) continue;
      for (const HostId host : workload.hosts)
        last_start[host] = std::max(last_start[host], workload.start);
    }
    Chosen running;
    for (const ExpectedWorkload& workload : workloads_) {
      const auto kept = std::ranges::count_if(
          workload.hosts, [&](HostId host) { return last_start[host] == workload.start; });
      if (2 * kept > std::ssize(workload.hosts)) running.push_back(&workload);
    }
    return running;
  }

  [[nodiscard]] Chosen named(const Settings& entry) const {
    std::vector<std::string> known;
    known.reserve(workloads_.size());
    for (const ExpectedWorkload& workload : workloads_) known.push_back(workload.name);
    Chosen chosen;
    for (const std::string& name : entry.texts("workloads")) {
      const auto found = std::ranges::find(workloads_, name, &ExpectedWorkload::name);
      if (found == workloads_.end()) {
        entry.fail("workloads",
                   fmt::format("there is no workload '{}'; there are {}", name, join(known, ", ")));
      }
      if (std::ranges::count(chosen, &*found) == 0) chosen.push_back(&*found);
    }
    return chosen;
  }

  [[nodiscard]] TrafficPhase phase_of(Time at, const Chosen& chosen,
                                      const std::vector<std::string>& parts) const {
    TrafficPhase phase{at, std::vector(blocks_, std::vector<double>(blocks_))};
    for (const ExpectedWorkload* workload : chosen) {
      for (const auto& [key, bytes] : workload->bytes) {
        const auto [part, from, to] = key;
        if (parts.empty() ||
            std::ranges::count(parts, kParallelismNames.at(static_cast<std::size_t>(part))) > 0)
          phase.bytes[from][to] += bytes;
      }
      std::set<std::uint32_t> blocks;
      for (const HostId host : workload->hosts) blocks.insert(block_of_[host]);
      if (!blocks.empty()) phase.jobs.push_back({workload->name, {blocks.begin(), blocks.end()}});
    }
    return phase;
  }

  [[nodiscard]] std::vector<std::vector<double>> read_matrix(const Settings& entry) const try {
    const auto is_full = [&](const Config& list) {
      return list.is_list() && list.children.size() == blocks_;
    };
    const Config& rows = entry.raw("matrix");
    if (!is_full(rows) || !std::ranges::all_of(rows.children, is_full))
      throw ValueError(fmt::format("expected {0} lists of {0} numbers", blocks_));
    std::vector<std::vector<double>> matrix;
    for (const Config& row : rows.children) {
      matrix.emplace_back();
      for (const Config& cell : row.children) {
        if (matrix.back().emplace_back(parse_number(cell.text)) < 0)
          throw ValueError("no entry may be negative");
      }
    }
    return matrix;
  } catch (const ValueError& error) {
    entry.fail("matrix", error.what());
  }

  std::vector<ExpectedWorkload> workloads_;
  std::span<const std::uint32_t> block_of_;
  std::uint32_t blocks_;
};

}  // namespace

std::vector<TrafficPhase> traffic_phases(const Settings& circuits, const ExpectedTraffic& traffic,
                                         std::span<const std::uint32_t> block_of,
                                         std::uint32_t blocks) {
  const PhaseFinder finder(traffic, block_of, blocks);
  std::vector<TrafficPhase> phases;
  for (const Settings& entry : circuits.sections("phases")) {
    if (phases.empty() && entry.time("at") != 0) entry.fail("at", "the first phase must be at 0");
    if (!phases.empty() && entry.time("at") <= phases.back().at)
      entry.fail("at", "must be later than the phase before");
    phases.push_back(finder.listed(entry));
  }
  return phases.empty() ? finder.at_each_start() : phases;
}

}  // namespace netweave
