#include <algorithm>
#include <iostream>
#include <map>
#include <numeric>
#include <regex>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/simulation.hpp"
#include "sim/summary/summary.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/random_scenario.hpp"
#include "tests/support/simulate.hpp"

namespace netweave::test {
namespace {

constexpr const char* kByClass = "telemetry.by_class=true";

// Only set-up may refuse: an InputError from the run itself fails the test.
bool is_refused(const std::string& yaml) {
  try {
    const Settings scenario = parse_scenario(yaml);
    const Simulation simulation(scenario);
    return false;
  } catch (const InputError& error) {
    const std::string reason = error.what();
    INFO(reason);
    CHECK(std::ranges::count(reason, ':') >= 2);  // a place, a key and a cause
    return true;
  }
}

bool has_failed_flow(const Outcome& run) {
  return std::ranges::count(run.flows, FlowStatus::failed, &FlowRow::status) > 0;
}

bool is_all_done(const Outcome& run) {
  const auto has_ended = [](const auto& record) { return record.finish != kNever; };
  return std::ranges::all_of(
             run.flows, [](const FlowRow& flow) { return flow.status == FlowStatus::finished; }) &&
         std::ranges::all_of(run.workloads, [&](const WorkloadRow& workload) {
           return std::ranges::all_of(workload.collectives, has_ended) &&
                  std::ranges::all_of(workload.steps, has_ended);
         });
}

void check_status_is_true(const Outcome& run) {
  INFO(name_of(run.status) << "\n" << join(run.diagnosis, "\n"));
  CHECK(is_all_done(run) == (run.status == Status::complete));
  CHECK(run.diagnosis.empty() ==
        (run.status == Status::complete || run.status == Status::time_limit));
  if (run.status != Status::deadlock) CHECK(has_failed_flow(run) == (run.status == Status::failed));
  if (run.status == Status::deadlock) CHECK(run.buffered_bytes > 0);
}

// Work may be left only for a cause that the scenario holds.
void check_ending_has_a_cause(const RandomScenario& scenario, const Outcome& run) {
  if (run.status == Status::complete) return;
  const std::string diagnosis = join(run.diagnosis, "\n");
  INFO(name_of(run.status) << "\n" << diagnosis);
  if (run.status == Status::deadlock) {
    CHECK((scenario.has_flow_control && scenario.leaves_its_routes));
  } else {
    const auto blames = [&](const char* cause) {
      return run.packets.dropped > 0 && diagnosis.find(cause) != std::string::npos;
    };
    CHECK((scenario.has_stuck_receiver || blames("the fabric is partitioned") ||
           blames("it neither resends nor is rerouted") || blames("a tree is never rerouted")));
  }
  if (run.status == Status::failed) return;
  // It was right to give up: with far more patience, it ends the same way.
  const Outcome patient =
      simulate(scenario.yaml, {fmt::format("stop.stall={}ps", (4 * run.sim_time) + (kSecond / 2))});
  CHECK(patient.status == run.status);
  CHECK(std::ranges::equal(patient.flows, run.flows, {}, &FlowRow::delivered_bytes,
                           &FlowRow::delivered_bytes));
}

void check_flows(const Outcome& run) {
  for (const FlowRow& flow : run.flows) {
    INFO("the flow from " << flow.src << " to " << flow.dst << " of " << flow.bytes << " bytes");
    CHECK(flow.delivered_bytes <= flow.bytes);
    if (flow.status != FlowStatus::finished) continue;
    CHECK(flow.delivered_bytes == flow.bytes);
    CHECK(flow.start <= flow.delivered);
    // A source of a tree is done when its own sum is back, which may be before the others' are.
    if (run.nodes[flow.dst].kind == "host") CHECK(flow.delivered <= flow.finish);
    CHECK(flow.finish <= run.sim_time);
    CHECK(flow.finish - flow.start >= flow.ideal);
  }
}

// What was delivered has crossed its hosts' links, and no link has outrun its rate.
void check_links(const Outcome& run) {
  std::vector<Bytes> sent(run.nodes.size());
  std::vector<Bytes> received(run.nodes.size());
  for (const LinkRow& link : run.links) {
    sent[link.src] += link.totals.tx_bytes;
    received[link.dst] += link.totals.tx_bytes;
    constexpr Bytes kOnTheWire = 70 * kKiB;  // a frame counts from its first bit
    const double most = static_cast<double>(link.rate) / 8 * static_cast<double>(run.sim_time);
    CHECK(static_cast<double>(link.totals.tx_bytes - kOnTheWire) <= most / kSecond);
  }
  for (const FlowRow& flow : run.flows) {
    if (flow.src == flow.dst) continue;
    if (run.nodes[flow.src].kind == "host") CHECK((sent[flow.src] -= flow.delivered_bytes) >= 0);
    if (run.nodes[flow.dst].kind == "host") {
      CHECK((received[flow.dst] -= flow.delivered_bytes) >= 0);
    }
  }
}

// For each node, the packets that its links brought it, less those that it dropped or, if it is a
// switch, sent on. The run must have counted by class.
std::vector<std::int64_t> packets_kept(const Outcome& run) {
  std::vector<std::int64_t> kept(run.nodes.size());
  for (const ClassCounters& row : run.link_classes) {
    const LinkRow& link = run.links[row.link];
    kept[link.dst] += row.tx_packets - row.drops;
    if (run.nodes[link.src].kind != "host") kept[link.src] -= row.tx_packets;
  }
  // A link's drops include those of the node before it, which never took the link.
  for (const LinkRow& link : run.links) {
    using enum DropCause;
    for (const DropCause cause : {overflow, headroom, watchdog, no_route}) {
      const std::int64_t drops = link.totals.drops_by_cause[static_cast<std::size_t>(cause)];
      kept[link.src] -= drops;
      kept[link.dst] += drops;
    }
  }
  return kept;
}

// The engine refuses a run whose packet totals do not add up, so this derives them afresh from the
// links' counters, and holds each switch to its own balance.
void check_packets_are_conserved(const Outcome& run) {
  const auto is_host = [&](NodeId node) { return run.nodes[node].kind == "host"; };
  std::int64_t from_hosts = 0;
  for (const ClassCounters& row : run.link_classes) {
    if (is_host(run.links[row.link].src)) from_hosts += row.tx_packets;
  }
  const std::vector<std::int64_t> kept = packets_kept(run);
  // Only the switches of a reduction tree make and consume packets.
  const std::int64_t from_switches = run.packets.sent - from_hosts;
  CHECK(std::reduce(kept.begin(), kept.end()) + from_switches ==
        run.packets.received + run.packets.in_flight);
  if (!std::ranges::all_of(run.flows, is_host, &FlowRow::dst)) return;
  CHECK(from_switches == 0);
  std::int64_t at_switches = 0;
  for (NodeId node = 0; node < kept.size(); ++node) {
    CHECK(kept[node] >= 0);
    if (!is_host(node)) at_switches += kept[node];
  }
  CHECK(at_switches <= run.packets.in_flight);
}

void check_run(const RandomScenario& scenario, const Outcome& run) {
  check_status_is_true(run);
  check_flows(run);
  check_links(run);
  CHECK(std::ranges::is_sorted(run.events, {}, &LinkEvent::time));
  CHECK(std::ranges::count(run.events, LinkEventKind::pause, &LinkEvent::kind) ==
        run.total(&LinkTotals::pauses));
  run.check_telemetry_adds_up();
  if (scenario.has_flow_control && !scenario.loses_packets) {
    CHECK(run.total(&LinkTotals::drops) == 0);
    CHECK(run.total(&LinkTotals::trims) == 0);
  }
}

// The digest covers these too, but cannot show what differs.
std::vector<Time> job_times(const Outcome& run) {
  std::vector<Time> times;
  for (const WorkloadRow& workload : run.workloads) {
    for (const CollectiveRecord& call : workload.collectives) times.push_back(call.finish);
    for (const StepRecord& step : workload.steps) times.push_back(step.finish);
  }
  return times;
}

void check_same(const Outcome& one, const Outcome& other) {
  CHECK(one.digest == other.digest);
  CHECK(one.status == other.status);
  CHECK(one.sim_time == other.sim_time);
  CHECK(job_times(one) == job_times(other));
}

// A job's form of a slowdown of at least 1.
void check_job_is_no_faster_than_for_free(const RandomScenario& scenario, const Outcome& run) {
  const std::vector<StepRecord>& steps = run.workloads.front().steps;
  if (steps.empty() || steps.back().finish == kNever) return;
  const Outcome free = simulate(scenario.yaml, {"workloads.0.network=ideal"});
  CHECK(free.workloads.front().steps.back().finish <= steps.back().finish);
}

Status check_scenario(const RandomScenario& scenario, int threads) {
  const Outcome run = simulate(scenario.yaml);
  check_run(scenario, run);
  check_ending_has_a_cause(scenario, run);
  check_job_is_no_faster_than_for_free(scenario, run);
  if (run.status == Status::complete && !scenario.has_stuck_receiver &&
      !scenario.leaves_its_routes) {
    CHECK(run.packets.in_flight == 0);
    CHECK(run.buffered_bytes == 0);
  }
  const std::string rows = fmt::format("telemetry.interval={}ps", 7301 + (run.sim_time / 37));
  const Outcome threaded = simulate(scenario.yaml, {rows, kByClass}, threads);
  check_same(threaded, run);
  check_packets_are_conserved(threaded);
  threaded.check_telemetry_adds_up();

  const Time part = run.flows.empty() ? 0 : run.last_finish() / 3;
  if (part <= 0) return run.status;
  const std::string stop = fmt::format("stop.time={}ps", part);
  INFO(stop);
  const Outcome cut = simulate(scenario.yaml, {stop, kByClass});
  CHECK((cut.status == Status::time_limit || cut.status == run.status));
  CHECK(cut.status != Status::complete);
  check_run(scenario, cut);
  check_packets_are_conserved(cut);
  check_same(simulate(scenario.yaml, {stop, "telemetry=off"}, 2), cut);
  return run.status;
}

// Its jobs repeat, its faults come later, and it replays on the least evidence.
RandomScenario with_reuse(RandomScenario scenario) {
  const auto replace = [&](const char* pattern, const char* text) {
    scenario.yaml = std::regex_replace(scenario.yaml, std::regex(pattern), text);
  };
  replace(", iterations: 2|, message_rows: true", "");
  replace(R"((- \{kind: (?!inference)\w+,)(.*algorithm:))", "$1 iterations: 16,$2");
  replace(R"((at|until): (\d+)us)", "$1: $02e1us");
  scenario.yaml += "reuse: {tolerance: 1}\n";
  return scenario;
}

// Returns whether anything was replayed.
bool check_reuse(const RandomScenario& scenario, int threads) {
  const Outcome run = simulate(scenario.yaml);
  check_run(scenario, run);
  const std::string rows = fmt::format("telemetry.interval={}ps", 7301 + (run.sim_time / 37));
  const Outcome threaded = simulate(scenario.yaml, {rows}, threads);
  check_same(threaded, run);
  threaded.check_telemetry_adds_up();
  const Outcome exact = simulate(scenario.yaml, {"reuse=off"});
  if (!scenario.loses_packets && !scenario.has_stuck_receiver && !scenario.leaves_its_routes)
    CHECK(run.status == exact.status);
  if (run.status == Status::complete && exact.status == Status::complete)
    CHECK(std::ranges::equal(run.flows, exact.flows, {}, &FlowRow::bytes, &FlowRow::bytes));
  return run.reuse.collectives > 0;
}

}  // namespace

TEST_CASE("a random scenario is refused, or ends truly, conserves bytes and has one digest",
          "[property]") {
  const Seeds seeds = random_scenario_seeds();
  std::map<std::string_view, std::uint64_t> tally;
  for (std::uint64_t seed = seeds.first; seed < seeds.end; ++seed) {
    INFO("NETWEAVE_RANDOM_SCENARIOS=1@" << seed);
    const RandomScenario scenario = random_scenario(seed);
    INFO(scenario.yaml);
    const int threads = 2 + static_cast<int>(seed % 3);
    try {
      ++tally[is_refused(scenario.yaml) ? "refused" : name_of(check_scenario(scenario, threads))];
    } catch (const std::exception& error) {
      FAIL_CHECK(error.what());
    }
  }
  for (const auto& [outcome, count] : tally) std::cout << outcome << ": " << count << '\n';
  // Otherwise the draw would test little.
  if (const std::uint64_t count = seeds.end - seeds.first; count >= 100) {
    CHECK(tally["refused"] <= count / 10);
    CHECK(tally["complete"] >= count * 8 / 10);
  }
}

TEST_CASE("a random scenario in reuse mode conserves bytes and has one digest",
          "[property][reuse]") {
  const Seeds seeds = random_scenario_seeds();
  std::uint64_t replayed = 0;
  for (std::uint64_t seed = seeds.first; seed < seeds.end; ++seed) {
    INFO("NETWEAVE_RANDOM_SCENARIOS=1@" << seed);
    const RandomScenario scenario = with_reuse(random_scenario(seed));
    INFO(scenario.yaml);
    if (scenario.yaml.find("iterations: 16") == std::string::npos || is_refused(scenario.yaml))
      continue;
    try {
      replayed += check_reuse(scenario, 2 + static_cast<int>(seed % 3)) ? 1 : 0;
    } catch (const std::exception& error) {
      FAIL_CHECK(error.what());
    }
  }
  std::cout << "replayed: " << replayed << '\n';
  if (const std::uint64_t count = seeds.end - seeds.first; count >= 100)
    CHECK(replayed >= count / 4);
}

TEST_CASE("print the random scenarios", "[.print]") {
  const Seeds seeds = random_scenario_seeds();
  for (std::uint64_t seed = seeds.first; seed < seeds.end; ++seed) {
    std::cout << "---\n" << random_scenario(seed).yaml;
  }
  std::cout << "...\n";
}

}  // namespace netweave::test
