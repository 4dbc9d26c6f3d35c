#include "workloads/jobs/launch.hpp"

#include <algorithm>
#include <boost/sort/flat_stable_sort/flat_stable_sort.hpp>
#include <map>
#include <numeric>
#include <stdexcept>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "workloads/jobs/call_kinds.hpp"
#include "workloads/jobs/executor.hpp"
#include "workloads/jobs/job_memory.hpp"
#include "workloads/jobs/job_outlook.hpp"
#include "workloads/jobs/job_report.hpp"
#include "workloads/jobs/program_totals.hpp"
#include "workloads/jobs/rehearsal.hpp"
#include "workloads/jobs/service.hpp"
#include "workloads/jobs/service_agent.hpp"
#include "workloads/start.hpp"

namespace netweave {
namespace {

// Each is a row of the result, and takes about 100 bytes of memory at the end of the run.
constexpr double kMostCollectives = 100'000'000;
// Jitter may add to it, and the kernel's clock ends at 26 days.
constexpr Time kLongestCompute = 1'000'000 * kSecond;

const SectionRegistration straggler_section{{
    .name = "straggler",
    .help = "A rank of a job that computes slowly throughout.",
    .parameters = {{"rank", Type::integer, "", "Its rank in the job", "0.."},
                   {"factor", Type::number, "", "How many times as long it takes", "1..1000"}},
}};

const SectionRegistration timeline_section{{
    .name = "timeline",
    .help = "Keeps a job's tasks, with their times, in the result's /timeline.",
    .parameters = {{"ranks", Type::integer, "auto", "The ranks to keep; auto is all", "0..", true},
                   {"rows", Type::integer, "200000",
                    "The most rows, shared evenly; a rank keeps its first tasks", "1..20000000"}},
    .can_be_off = true,
}};

class JobWorkload final : public Workload {
 public:
  JobWorkload(Job job, const Settings& settings, Network& network)
      : settings_(settings),
        run_{.job = std::move(job), .start = settings.time("start"), .seed = network.seed()},
        bytes_of_rank_(run_.job.roles.size()) {
    run_.ranks.reserve(run_.job.roles.size());
    for (Rank rank = 0; rank < run_.job.roles.size(); ++rank) {
      run_.ranks.push_back({.counter = CallCounter(run_.job.roles[rank].groups),
                            .start = start_of(settings, run_.seed, rank)});
    }
    totals_ = std::vector<ProgramTotals>(run_.job.programs.begin(), run_.job.programs.end());
    check_memory(run_.job, settings);
    read_compute_keys();
    read_timeline();
    make_schedules();
    calls_ = call_service_on(network, settings);
    settings.section("nccl").if_unread("NCCL_PROTO", settings.path() + ".protocol overrides it");
    run_.is_free = network.is_free();
    form_groups();
    assign_sms();
    connect_peers(network);
    run_.has_wildcards = std::ranges::any_of(totals_, &ProgramTotals::has_wildcards);
    run_.count_spare_messages();
    attach_executors(network);
    totals_.clear();
    settings.note("ranks", std::to_string(run_.ranks.size()));
    settings.note("max_bytes_per_rank", fmt::format("{:.0f}B", std::ranges::max(bytes_of_rank_)));
    settings.note("total_bytes", fmt::format("{}B", total_bytes_));
  }

  [[nodiscard]] Bytes total_bytes() const override { return total_bytes_; }
  [[nodiscard]] Time least_duration() const override { return least_duration_; }
  [[nodiscard]] WorkloadReport report() const override { return report_on(run_); }
  [[nodiscard]] Outlook outlook() const override { return outlook_of(run_, calls_->planner()); }
  [[nodiscard]] std::optional<double> rehearse(Pace& pace) const override {
    return rehearse_job(run_, calls_->planner(), pace);
  }

  [[nodiscard]] bool can_split() const override { return true; }
  void split(const Split& split) override {
    run_.split_among(split);
    if (run_.job.service) run_.job.service->split(split, run_.job.roles);
  }
  void gather(const Split& split) override {
    run_.gather();
    calls_->gather(split.ranks());
    if (run_.job.service) run_.job.service->gather();
  }

  [[nodiscard]] std::optional<double> progress() const override {
    if (!run_.job.service && total_bytes_ > 0) return std::nullopt;
    const std::vector<double> shares = run_.split.ranks().of_all(
        run_.job.service ? run_.job.service->progress() : share_of_tasks());
    return std::min(1.0, std::reduce(shares.begin(), shares.end()));
  }

  [[nodiscard]] std::vector<CollectiveRecord> collectives() const override {
    std::vector<CollectiveRecord> records;
    const std::vector<std::size_t> made = run_.calls_made();
    records.reserve(std::reduce(made.begin(), made.end()));
    CallKinds kinds;
    for (GroupId group = 0; group < run_.job.groups.size(); ++group) {
      if (made[group] == 0) continue;
      const std::vector<Parallelism> served = parallelisms_on(group);
      std::size_t number = 0;
      for (CollectiveRecord& record : calls_->records(group)) {
        record.kind = kinds.serving(record.kind, served.at(number++ % served.size()));
        records.push_back(std::move(record));
      }
      kinds.forget_sources();
    }
    if (records.empty()) return records;
    // The standard's stable sort would take half as much memory again.
    boost::sort::flat_stable_sort(
        records.begin(), records.end(),
        [](const auto& one, const auto& other) { return one.start < other.start; });
    return records;
  }

 private:
  [[nodiscard]] double iterations() const { return static_cast<double>(run_.job.iterations); }
  [[nodiscard]] double share_of_tasks() const {
    double ended = 0;
    double tasks = 0;
    for (Rank rank = 0; rank < run_.ranks.size(); ++rank) {
      ended += static_cast<double>(run_.ranks[rank].tasks_ended);
      tasks += static_cast<double>(run_.tasks_of(rank).size()) * iterations();
    }
    return tasks > 0 ? ended / tasks : 1;
  }
  [[nodiscard]] const ProgramTotals& totals_of(Rank rank) const {
    return totals_[run_.job.roles[rank].program];
  }

  // Of the group's calls in one iteration, in their order.
  [[nodiscard]] std::vector<Parallelism> parallelisms_on(GroupId group) const {
    std::vector<Parallelism> kinds;
    const Rank rank = run_.job.groups[group].ranks.front();
    for (const Task& task : run_.tasks_of(rank)) {
      if (task.kind == Task::Kind::collective && run_.job.roles[rank].groups[task.target] == group)
        kinds.push_back(task.parallelism);
    }
    return kinds;
  }

  void limit(double amount, double most, std::string_view what) const {
    if (amount <= most) return;
    settings_.fail("", fmt::format("needs more than the limit of {:.0f} {}", most, what));
  }

  void count_bytes(double bytes) {
    limit(static_cast<double>(total_bytes_) + bytes, kMostBytes, "bytes");
    total_bytes_ += std::llround(bytes);
  }

  void read_compute_keys() {
    if (settings_.config().find("jitter") == nullptr) return;
    run_.jitter = settings_.number("jitter");
    for (const Settings& straggler : settings_.sections("stragglers")) {
      const Rank rank = rank_in(straggler, "rank", straggler.integer("rank"), run_.job);
      if (run_.ranks[rank].slowdown != 1) straggler.fail("rank", "is listed twice");
      run_.ranks[rank].slowdown = straggler.number("factor");
    }
    if (std::ranges::all_of(totals_, [](const auto& totals) { return totals.compute == 0; })) {
      for (const char* key : {"jitter", "stragglers"})
        settings_.ignore(key, "the job spends no time computing");
    }
    for (Rank rank = 0; rank < run_.ranks.size(); ++rank) {
      const ProgramTotals& totals = totals_of(rank);
      const double busy = totals.compute * iterations() * run_.ranks[rank].slowdown;
      if (busy + totals.last_arrival <= kLongestCompute) {
        const double least = std::max(run_.job.service ? 0 : busy, totals.last_arrival);
        least_duration_ = std::max(least_duration_, static_cast<Time>(least));
        continue;
      }
      settings_.fail("", fmt::format("rank {} would run for more than the limit of {}", rank,
                                     format_time(kLongestCompute)));
    }
  }

  void read_timeline() {
    if (!settings_.has("timeline")) return;
    const Settings timeline = settings_.section("timeline");
    std::vector<std::int64_t> ranks(run_.ranks.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    if (timeline.has("ranks")) ranks = timeline.integers("ranks");
    if (ranks.empty()) timeline.fail("ranks", "names no rank");
    const std::int64_t each =
        std::max<std::int64_t>(timeline.integer("rows") / std::ssize(ranks), 1);
    for (const std::int64_t rank : ranks)
      run_.ranks[rank_in(timeline, "ranks", rank, run_.job)].most_spans = each;
  }

  void make_schedules() {
    std::vector<std::vector<std::uint32_t>> same_group(run_.job.programs.size());
    for (const Role& role : run_.job.roles) {
      std::vector<std::uint32_t>& first = same_group[role.program];
      while (first.size() < role.groups.size())
        first.push_back(static_cast<std::uint32_t>(first.size()));
      std::map<GroupId, std::uint32_t> slot_of;
      for (const auto& [slot, calls] : totals_[role.program].slots) {
        if (slot >= role.groups.size() || role.groups[slot] == kNoId)
          throw std::logic_error("a rank calls a collective on a slot that has no group");
        first[slot] = std::min(first[slot], slot_of.emplace(role.groups[slot], slot).first->second);
      }
    }
    for (Program& program : run_.job.programs) {
      run_.schedules.emplace_back(program, same_group[run_.schedules.size()]);
      program.edges = std::vector<Program::Edge>();
    }
  }

  // The calls that each of the group's ranks makes on it.
  [[nodiscard]] std::map<Call, double> calls_on(GroupId group) const {
    const std::vector<Rank>& ranks = run_.job.groups[group].ranks;
    std::map<Call, double> counts;
    std::uint64_t expected = 0;
    for (const Rank rank : ranks) {
      std::uint64_t hash = 0;
      for (const auto& [index, slot] : totals_of(rank).slots) {
        if (run_.job.roles[rank].groups[index] != group) continue;
        hash += slot.hash;
        if (rank != ranks.front()) continue;
        for (const auto& [call, count] : slot.counts) counts[call] += count;
      }
      if (rank == ranks.front()) expected = hash;
      if (hash == expected) continue;
      settings_.fail("", fmt::format("ranks {} and {} make different calls on a group they share",
                                     ranks.front(), rank));
    }
    return counts;
  }

  // Checks the limits as it goes, so that an oversized job is refused before it takes memory.
  void form_groups() {
    for (const auto& sizes : run_.job.pair_sizes) calls_->add_pair_sizes(sizes);
    double collectives = 0;
    for (GroupId group = 0; group < run_.job.groups.size(); ++group) {
      const std::map<Call, double> counts = calls_on(group);
      for (const auto& [call, count] : counts) collectives += count * iterations();
      limit(collectives, kMostCollectives, "collectives, counting each group's");
      announce(group, counts);
    }
    if (collectives > 0) return;
    for (const char* key : {"algorithm", "protocol", "chunk", "nccl"})
      settings_.ignore(key, settings_.path() + " calls no collective");
    if (settings_.config().find("gpu_clock") != nullptr)
      settings_.ignore("gpu_clock", settings_.path() + " calls no collective");
  }

  void announce(GroupId group, const std::map<Call, double>& counts) {
    const RankGroup& members = run_.job.groups[group];
    std::vector<HostId> hosts;
    hosts.reserve(members.ranks.size());
    for (const Rank rank : members.ranks) hosts.push_back(run_.job.roles[rank].host);
    calls_->add_group(std::move(hosts), members.algorithm);
    double most = 0;
    for (const auto& [call, count] : counts) {
      const CallService::Cost cost = calls_->announce(group, run_.call_on(group, call));
      const double times = count * iterations();
      count_bytes(static_cast<double>(cost.bytes) * times);
      const double bytes = static_cast<double>(cost.most_of_a_rank) * times;
      (call.op == Operation::send ? bytes_of_rank_[members.ranks[call.root]] : most) += bytes;
    }
    for (const Rank rank : members.ranks) bytes_of_rank_[rank] += most;
  }

  // Ranks that share a program have groups that are alike, so the first of them stands for all. A
  // pipeline's receive waits for most of a pass, but holds only a channel or two, and is left out.
  void assign_sms() {
    if (run_.job.sms == 0 || run_.is_free) return;
    if (run_.job.service) run_.sms_of_calls.resize(run_.job.groups.size());
    std::vector<bool> is_done(run_.job.programs.size());
    for (const Role& role : run_.job.roles) {
      if (is_done[role.program]) continue;
      is_done[role.program] = true;
      for (Task& task : run_.job.programs[role.program].tasks) {
        if (task.kind != Task::Kind::collective || task.op == Operation::send) continue;
        const GroupId group = role.groups[task.target];
        const int channels = calls_->announce(group, run_.call_on(group, task.call())).channels;
        task.sms = static_cast<std::uint8_t>(
            std::min(run_.job.groups[group].sms.value_or(channels), UINT8_MAX));
        if (run_.job.service) run_.sms_of_calls[group][task.call()] = task.sms;
      }
    }
  }

  void connect_peers(Network& network) {
    for (Rank rank = 0; rank < run_.ranks.size(); ++rank) {
      for (const auto& [target, bytes] : totals_of(rank).sends) {
        const Rank peer = run_.peer_of(rank, target);
        if (!run_.is_free) {
          count_bytes(bytes * iterations());
          bytes_of_rank_[rank] += bytes * iterations();
        }
        const auto index = static_cast<std::uint32_t>(run_.routes.size());
        if (!run_.ranks[rank].route_to.emplace(peer, index).second) continue;
        limit(index + 1, kMostConnections, "connections");
        MessageRoute& route = run_.routes.emplace_back();
        route.to = peer;
        route.connection =
            network.connect({run_.job.roles[rank].host, run_.job.roles.at(peer).host, index});
      }
    }
  }

  void attach_executors(Network& network) {
    const std::vector<Role>& roles = run_.job.roles;
    for (Rank rank = 0; rank < roles.size(); ++rank) {
      const HostId host = roles[rank].host;
      network.attach_made(host, [this, rank, host]() -> std::unique_ptr<Agent> {
        return run_.job.service ? make_service_agent(run_, rank, calls_->caller(host))
                                : make_executor(run_, rank, calls_->caller(host));
      });
    }
    if (run_.job.service) network.enable_signals();
  }

  Settings settings_;
  JobRun run_;
  std::vector<ProgramTotals> totals_;  // at set-up
  std::vector<double> bytes_of_rank_;  // a bound, where a collective's ranks differ
  std::unique_ptr<CallService> calls_;
  Bytes total_bytes_ = 0;
  Time least_duration_ = 0;
};

}  // namespace

Rank rank_in(const Settings& settings, std::string_view key, std::int64_t rank, const Job& job) {
  if (rank < std::ssize(job.roles)) return static_cast<Rank>(rank);
  settings.fail(
      key, fmt::format("there is no rank {}; the job's are 0 to {}", rank, job.roles.size() - 1));
}

std::vector<Parameter> with_communication_parameters(std::vector<Parameter> own) {
  own.insert(
      own.end(),
      {
          {"hosts", Type::integer, "auto", "The host of each rank; auto follows `placement`", "0..",
           true},
          {"placement", Type::choice, "auto",
           "How it takes the hosts that earlier jobs left free; auto is explicit with `hosts`, and "
           "otherwise packed, and across_sites gives each site an equal run of ranks",
           "auto packed rail_aligned spread across_sites random explicit"},
          {"network", Type::choice, "fabric", "ideal runs the job with communication that is free",
           "fabric ideal"},
          {"timeline", Type::section, "off", "Keep each rank's tasks in the result", "timeline"},
          {"message_rows", Type::flag, "false", "Keep a row for each message in the result"},
      });
  std::ranges::copy(Library::parameters(), std::back_inserter(own));
  return own;
}

std::vector<Parameter> with_job_parameters(std::vector<Parameter> own) {
  own.insert(
      own.end(),
      {
          {"jitter", Type::number, "0",
           "Standard deviation of each compute task's time, as a share of it", "0..1"},
          {"stragglers", Type::section, "[]", "Ranks that compute slowly", "straggler", true},
      });
  return with_communication_parameters(std::move(own));
}

std::unique_ptr<Workload> launch(Job job, const Settings& settings, Network& network) {
  return std::make_unique<JobWorkload>(std::move(job), settings, network);
}

}  // namespace netweave
