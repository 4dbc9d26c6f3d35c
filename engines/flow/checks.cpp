#include "engines/flow/checks.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace netweave {
namespace {

// The share of a job's time that follows its communication between servers, or else any. For plain
// flows that is all of it.
double exposed_share(const WorkloadRow& workload) {
  std::set<std::string_view> inside;
  std::set<std::string_view> between;
  const CallKind* last = nullptr;
  for (const CollectiveRecord& call : workload.collectives) {
    if (std::exchange(last, call.kind.get()) != call.kind.get())
      (last->servers > 1 ? between : inside).insert(last->parallelism);
  }
  double exposed = 0;
  double total = 0;
  for (const StepRecord& step : workload.steps) {
    if (step.finish == kNever) continue;
    total += static_cast<double>(step.finish - step.start);
    for (std::size_t kind = 0; kind < kParallelismNames.size(); ++kind) {
      const std::string_view name = kParallelismNames.at(kind);
      if (between.empty() || between.contains(name) || !inside.contains(name))
        exposed += static_cast<double>(step.split.exposed.at(kind));
    }
  }
  return total > 0 ? exposed / total : 1;
}

}  // namespace

Checks::Checks(FluidNetwork& network, Scheduler& scheduler, std::int64_t count)
    : network_(network), scheduler_(scheduler), count_(count) {
  const World& world = network.fabric().world();
  evidence_.resize(world.workloads.size());
  double all = 0;
  double between = 0;
  for (const WorkloadEntry& entry : world.workloads) {
    for (const Demand& demand : entry.workload->outlook().demands) {
      all += demand.all_bytes();
      if (demand.group != nullptr
              ? demand.group->shape().server_count() > 1
              : !world.traffic.table().connections[demand.connection].is_in_server)
        between += demand.all_bytes();
    }
  }
  has_network_traffic_ = between > 0;
  bytes_between_ = (has_network_traffic_ ? between : all) / static_cast<double>(count);
}

double Checks::bytes_of_interest(const Transfer& transfer) const {
  return has_network_traffic_ && transfer.footprint.network_bytes == 0
             ? 0
             : static_cast<double>(transfer.bytes);
}

double Checks::hops_allowed() const { return network_.trials()->options().check_hops; }

// Calls inside a server repeat almost exactly, so they are checked only where there are no others.
bool Checks::is_of_interest(StrandId id) const {
  const Strand& strand = network_.strands()[id];
  const Footprint& footprint = strand.transfer->footprint;
  return strand.is_on_links && !strand.is_zoomed && !strand.transfer->meets_outage() &&
         !footprint.loads.empty() && (footprint.network_bytes > 0 || !has_network_traffic_);
}

void Checks::on_start(StrandId id, const Onset& onset) {
  const Strand& strand = network_.strands()[id];
  if (log_) {
    log_->add(id, onset.begun);
    scheduler_.add(scheduler_.now(), *this, kLook, ++look_serial_);
  }
  if (waiting_ > 0 && !log_ && is_of_interest(id)) {
    --waiting_;
    scheduler_.add(scheduler_.now(), *this, kBegin);
  }
  const double bytes = bytes_of_interest(*strand.transfer);
  bytes_started_ += bytes;
  for (; scheduled_ < count_; ++scheduled_) {
    const double excess =
        bytes_started_ - ((static_cast<double>(scheduled_) + 0.3) * bytes_between_);
    if (excess <= 0) break;
    // A transfer that fits a check is checked from its start.
    const bool fits = strand.transfer->footprint.hops <= hops_allowed();
    const double wait = fits ? 0 : (1 - (excess / bytes)) * strand.cost.time;
    scheduler_.add(scheduler_.now() + std::llround(wait), *this, kBegin);
  }
}

void Checks::on_end(StrandId id) {
  if (log_) log_->end(id);
  const Strand& strand = network_.strands()[id];
  if (strand.is_zoomed || bytes_of_interest(*strand.transfer) == 0) return;
  Evidence& evidence = evidence_[strand.transfer->workload];
  const auto time = static_cast<double>(scheduler_.now() - strand.started);
  evidence.time += time;
  evidence.uncertain_time += std::abs(time - strand.cost.time) +
                             std::abs(strand.cost.time - strand.transfer->estimate) +
                             (strand.transfer->footprint.faults.has_loss ? time : 0);
}

void Checks::on_event(std::uint32_t event, std::uint32_t serial) {
  if (event == kLook && (!log_ || serial != look_serial_)) return;
  network_.settle();
  if (event == kBegin) {
    begin();
  } else {
    look();
  }
}

// All traffic is repeated where a check can hold enough of it, and otherwise one strand with its
// neighbours.
void Checks::begin() {
  const Strands& strands = network_.strands();
  const std::vector<StrandId> all = strands.all();
  std::vector<StrandId> candidates;
  std::ranges::copy_if(all, std::back_inserter(candidates),
                       [this](StrandId id) { return is_of_interest(id); });
  if (candidates.empty() || log_) {
    ++waiting_;
    return;
  }
  constexpr std::size_t kMostHosts = 256;
  const double window = hops_allowed() / StretchLog::hop_rate(strands);
  const bool holds_all =
      network_.fabric().world().plan.topology().hosts().size() <= kMostHosts &&
      std::ranges::all_of(candidates, [&](StrandId id) {
        return window * strands[id].speed >= least_share_of(*strands[id].transfer);
      });
  if (!holds_all) {
    Random random(network_.fabric().world().traffic.table().seed, scheduler_.now(), "checks");
    // Of the strands, one is drawn in proportion to its bytes.
    std::vector<double> sums;
    sums.reserve(candidates.size());
    for (const StrandId id : candidates)
      sums.push_back((sums.empty() ? 0 : sums.back()) + bytes_of_interest(*strands[id].transfer));
    check_one_encounter(
        candidates[std::ranges::lower_bound(sums, random.uniform() * sums.back()) - sums.begin()]);
    return;
  }
  log_.emplace(strands);
  for (const StrandId id : all) log_->add(id, {});
  look();
}

void Checks::look() {
  constexpr double kNearlyAll = 0.95;
  const double left = (kNearlyAll * hops_allowed()) - log_->hops();
  if (left <= 0) {
    finish();
    return;
  }
  if (const double rate = StretchLog::hop_rate(network_.strands()); rate > 0) {
    const double wait = (left + ((1 - kNearlyAll) * hops_allowed())) / rate;
    scheduler_.add(scheduler_.now() + 1 + std::llround(std::min(wait, 1000.0 * kSecond)), *this,
                   kLook, ++look_serial_);
  }
}

void Checks::finish() {
  if (!log_) return;
  add(log_->repeat_as_packets(*network_.trials()));
  log_.reset();
}

// The encounter is cut down less than those that the costs came from.
void Checks::check_one_encounter(StrandId focus) {
  Encounter encounter(network_.strands(), network_.fabric(), focus,
                      network_.contention()->pool_of(focus), 2 * hops_allowed());
  encounter.run_as_packets(*network_.trials());
  const auto [as_packets, as_fluid] = encounter.compare();
  add({{network_.strands()[focus].transfer->workload, {as_packets, as_fluid}}});
}

void Checks::add(const Comparisons& comparisons) {
  for (const auto& [workload, times] : comparisons) {
    if (times.as_fluid > 0)
      evidence_[workload].deviations.push_back((times.as_packets / times.as_fluid) - 1);
  }
}

// A few short checks miss what happens rarely or late, so their worst finding gets a margin. Its
// two shares make the bound hold in over nine of ten random scenarios (seeds 0 to 119 of
// scripts/validate_flow.py).
std::optional<double> Checks::error(const RunRecords& records) const {
  constexpr double kShareOfAllTime = 0.01;
  constexpr double kShareOfUncertainTime = 1.0 / 3;
  if (std::ranges::all_of(evidence_, [](const Evidence& each) { return each.deviations.empty(); }))
    return std::nullopt;
  double error = 0;
  for (std::size_t workload = 0; workload < evidence_.size(); ++workload) {
    const auto& [deviations, time, uncertain_time] = evidence_[workload];
    double largest = 0;
    for (const double deviation : deviations) largest = std::max(largest, std::abs(deviation));
    const double margin =
        time > 0 ? kShareOfAllTime + (kShareOfUncertainTime * uncertain_time / time) : 0;
    error = std::max(error, (largest + margin) * exposed_share(records.workloads[workload]));
  }
  return error;
}

}  // namespace netweave
