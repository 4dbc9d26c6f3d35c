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
#include "tests/support/draw.hpp"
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

bool holds(const RandomScenario& scenario, std::string_view text) {
  return scenario.yaml.find(text) != std::string::npos;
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
    // Go-back-0 never ends a chunk whose packets keep overtaking each other.
    const bool is_livelocked = holds(scenario, "go_back_n, chunk:") &&
                               run.packets.retransmitted > 100 * run.packets.data_sent;
    CHECK((scenario.has_stuck_receiver || is_livelocked || blames("the fabric is partitioned") ||
           blames("no circuit joins") || blames("its hosts do not resend") ||
           blames("no other tree can be built")));
  }
  if (run.status == Status::failed) return;
  // It was right to give up: with far more patience, it ends the same way.
  const Outcome patient =
      simulate(scenario.yaml, {fmt::format("stop.stall={}ps", (4 * run.sim_time) + (kSecond / 2))});
  CHECK(patient.status == run.status);
  CHECK(std::ranges::equal(patient.flows, run.flows, {}, &FlowRow::delivered_bytes,
                           &FlowRow::delivered_bytes));
}

void check_flows(const Outcome& run, Time rounding = 0) {
  for (const FlowRow& flow : run.flows) {
    INFO("the flow from " << flow.src << " to " << flow.dst << " of " << flow.bytes << " bytes");
    CHECK(flow.delivered_bytes <= flow.bytes);
    if (flow.status != FlowStatus::finished) continue;
    CHECK(flow.delivered_bytes == flow.bytes);
    CHECK(flow.start <= flow.delivered);
    // A source of a tree is done when its own sum is back, which may be before the others' are.
    if (run.nodes[flow.dst].kind == "host") CHECK(flow.delivered <= flow.finish);
    CHECK(flow.finish <= run.sim_time);
    CHECK(flow.finish - flow.start + rounding >= flow.ideal);
  }
}

// What was delivered has crossed its hosts' links, and no link has outrun its rate.
void check_links(const Outcome& run, bool has_zoom = false) {
  std::vector<Bytes> sent(run.nodes.size());
  std::vector<Bytes> received(run.nodes.size());
  for (const LinkRow& link : run.links) {
    sent[link.src] += link.totals.tx_bytes;
    received[link.dst] += link.totals.tx_bytes;
    constexpr Bytes kOnTheWire = 70 * kKiB;  // a frame counts from its first bit
    const double most = static_cast<double>(link.rate) / 8 * static_cast<double>(run.sim_time);
    CHECK(static_cast<double>(link.totals.tx_bytes - kOnTheWire) <= most / kSecond);
  }
  // In a zoom the packets' bytes replace the fluid's, and the two do not meet exactly.
  if (has_zoom) return;
  const bool has_atp = run.outputs.total("aggregation.atp.checked_sums").has_value();
  for (const FlowRow& flow : run.flows) {
    if (flow.src == flow.dst) continue;
    // A parameter server adds its own part where it is, and so sends no packet of it.
    if (has_atp && run.nodes[flow.dst].kind != "host" && flow.packets <= 0) continue;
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
void check_packets_are_conserved(const RandomScenario& scenario, const Outcome& run) {
  const auto is_host = [&](NodeId node) { return run.nodes[node].kind == "host"; };
  std::int64_t from_hosts = 0;
  for (const ClassCounters& row : run.link_classes) {
    if (is_host(run.links[row.link].src)) from_hosts += row.tx_packets;
  }
  std::vector<std::int64_t> kept = packets_kept(run);
  std::int64_t from_switches = run.packets.sent - from_hosts;
  // These programs count the packets that they make.
  for (const auto& [output, by_node] : run.outputs.counters) {
    if (output.key != "cc.bolt.reports" && output.key != "program.switch_cnp.sent") continue;
    for (NodeId node = 0; node < std::min(kept.size(), by_node.size()); ++node) {
      kept[node] += by_node[node];
      from_switches -= by_node[node];
    }
  }
  // Otherwise only the switches of a reduction tree make and consume packets.
  CHECK(std::reduce(kept.begin(), kept.end()) + from_switches ==
        run.packets.received + run.packets.in_flight);
  if (!std::ranges::all_of(run.flows, is_host, &FlowRow::dst)) return;
  // ConWeave's leaves answer each other.
  if (scenario.yaml.find("routing: conweave") != std::string::npos) return;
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
  check_packets_are_conserved(scenario, threaded);
  threaded.check_telemetry_adds_up();

  const Time part = run.flows.empty() ? 0 : run.last_finish() / 3;
  if (part <= 0) return run.status;
  const std::string stop = fmt::format("stop.time={}ps", part);
  INFO(stop);
  const Outcome cut = simulate(scenario.yaml, {stop, kByClass});
  CHECK((cut.status == Status::time_limit || cut.status == run.status));
  CHECK(cut.status != Status::complete);
  check_run(scenario, cut);
  check_packets_are_conserved(scenario, cut);
  check_same(simulate(scenario.yaml, {stop, "telemetry=off"}, 2), cut);
  return run.status;
}

// Its jobs repeat and its faults come later, so that measured costs are used again.
RandomScenario with_repeats(RandomScenario scenario) {
  const auto replace = [&](const char* pattern, const char* text) {
    scenario.yaml = std::regex_replace(scenario.yaml, std::regex(pattern), text);
  };
  replace(", iterations: 2|, message_rows: true", "");
  replace(R"((- \{kind: (?!inference)\w+,)(.*algorithm:))", "$1 iterations: 6,$2");
  replace(R"((at|until): (\d+)us)", "$1: $02e1us");
  return scenario;
}

// The keys of a zoom somewhere in the run, narrowed in any way or not at all.
std::string draw_zoom(Draw& draw, const Outcome& packets) {
  const Time tenth = 1 + (packets.sim_time / 10);
  const Time from = draw.below(6) * tenth;
  std::string keys = fmt::format("from: {}ps", from);
  if (draw.chance(0.8)) keys += fmt::format(", until: {}ps", from + ((1 + draw.below(5)) * tenth));
  if (draw.chance(0.6)) keys += fmt::format(", warm_up: {}ps", draw.below(3) * tenth);
  if (draw.chance(0.35)) {
    const std::uint32_t workload = draw.below(packets.workloads.size());
    keys += fmt::format(", workloads: [{}]", workload);
  }
  if (draw.chance(0.35)) {
    std::vector<NodeId> hosts;
    for (NodeId node = 0; node < packets.nodes.size(); ++node) {
      if (packets.nodes[node].kind == "host" && (hosts.empty() || draw.chance(0.5)))
        hosts.push_back(node);
    }
    keys += fmt::format(", hosts: [{}]", fmt::join(hosts, ", "));
  }
  return keys;
}

// The lines that ask for the flow engine, in each of its ways in turn.
std::string draw_flow_engine(std::uint64_t seed, const Outcome& packets) {
  Draw draw(~seed);
  const std::string trials = "engine: {kind: flow, trials: {hops: 10000}";
  switch (seed % 6) {
    case 0:
      return trials + "}\n";
    case 1:
      return "engine: {kind: flow, trials: off}\n";
    case 2:
      return trials + ", zoom: {" + draw_zoom(draw, packets) + "}}\n";
    case 3:
      return "engine: {kind: flow, trials: off, zoom: {" + draw_zoom(draw, packets) + "}}\n";
    case 4:
      return trials + "}\nnetwork_cost: true\n";
    default:
      return "reuse: {tolerance: 1}\n";
  }
}

// The two ends of a link's pauses come in turns, also where a zoom cuts them.
void check_pauses_are_paired(const Outcome& run) {
  std::map<std::pair<LinkId, int>, bool> is_paused;
  for (const LinkEvent& event : run.events) {
    if (event.kind != LinkEventKind::pause && event.kind != LinkEventKind::resume) continue;
    const bool was_paused = std::exchange(is_paused[{event.link, event.traffic_class}],
                                          event.kind == LinkEventKind::pause);
    if (event.kind == LinkEventKind::resume) CHECK(was_paused);
  }
}

// The last row takes whatever the fluid has left, and a frame counts from its first bit.
void check_rows_keep_to_the_rates(const Outcome& run) {
  constexpr double kMargin = 70 * kKiB;
  double excess = 0;
  for (const Outcome::Row& row : run.telemetry) {
    if (row.end == run.sim_time) break;
    const double seconds = static_cast<double>(row.end - row.start) / kSecond;
    for (std::size_t link = 0; link < run.links.size(); ++link) {
      excess = std::max(excess, static_cast<double>(row.links[link].tx_bytes) -
                                    (static_cast<double>(run.links[link].rate) / 8 * seconds));
    }
  }
  CHECK(excess <= kMargin);
}

void check_flow_run(const RandomScenario& scenario, const Outcome& run) {
  check_status_is_true(run);
  // The fluid does not follow a short last packet from hop to hop.
  check_flows(run, kNanosecond);
  check_links(run, holds(scenario, "zoom:"));
  CHECK(std::ranges::is_sorted(run.events, {}, &LinkEvent::time));
  check_pauses_are_paired(run);
  run.check_telemetry_adds_up();
}

void check_same_work(const RandomScenario& scenario, const Outcome& run, const Outcome& packets) {
  // Whether a sender gives up, or a deadlock closes, can turn on a single packet.
  if (!scenario.loses_packets && !scenario.has_stuck_receiver && !scenario.leaves_its_routes)
    CHECK(run.status == packets.status);
  if (run.status != Status::complete || packets.status != Status::complete) return;
  // A serving job's batches follow its timing, and so do the bytes on each of its connections.
  const auto& jobs = parse_scenario(scenario.yaml).sections("workloads");
  const auto work = [&](const FlowRow& flow) {
    const Bytes fixed = jobs.at(flow.workload).kind() == "inference" ? 0 : flow.bytes;
    return std::tuple(flow.src, flow.dst, fixed, flow.bytes - flow.delivered_bytes);
  };
  CHECK(std::ranges::equal(run.flows, packets.flows, {}, work, work));
}

Status check_flow_engine(const RandomScenario& scenario, const Outcome& packets, int threads) {
  const Outcome run = simulate(scenario.yaml);
  check_flow_run(scenario, run);
  check_same_work(scenario, run, packets);
  if (run.reuse.is_on && packets.status == Status::complete) CHECK(run.status == Status::complete);
  const std::string rows = fmt::format("telemetry.interval={}ps", 7301 + (run.sim_time / 37));
  const Outcome threaded = simulate(scenario.yaml, {rows}, threads);
  check_same(threaded, run);
  threaded.check_telemetry_adds_up();
  check_rows_keep_to_the_rates(threaded);

  const Time part = run.flows.empty() ? 0 : run.last_finish() / 3;
  if (part <= 0) return run.status;
  const std::string stop = fmt::format("stop.time={}ps", part);
  INFO(stop);
  const Outcome cut = simulate(scenario.yaml, {stop});
  CHECK((cut.status == Status::time_limit || cut.status == run.status));
  CHECK(cut.status != Status::complete);
  check_flow_run(scenario, cut);
  check_same(simulate(scenario.yaml, {stop, "telemetry=off"}, 2), cut);
  return run.status;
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

TEST_CASE("the flow engine refuses a random scenario by name, or does the packets' work truly",
          "[property][flow]") {
  const Seeds seeds = random_scenario_seeds(36);
  std::map<std::string_view, std::uint64_t> tally;
  for (std::uint64_t seed = seeds.first; seed < seeds.end; ++seed) {
    INFO("NETWEAVE_RANDOM_SCENARIOS=1@" << seed);
    RandomScenario scenario = random_scenario(seed);
    if (seed % 6 == 5 || seed % 5 == 0) scenario = with_repeats(scenario);
    if (is_refused(scenario.yaml)) continue;
    const Outcome packets = simulate(scenario.yaml, {"telemetry=off"});
    scenario.yaml += draw_flow_engine(seed, packets);
    INFO(scenario.yaml);
    try {
      ++tally[name_of(check_flow_engine(scenario, packets, 2 + static_cast<int>(seed / 6 % 3)))];
    } catch (const InputError& error) {
      CHECK_THAT(error.what(),
                 Mentions("the flow engine cannot model") || Mentions("zoom: follows no traffic"));
      // At set-up only a scenario that names the engine may be refused, and once it runs, only
      // one whose packets are in trouble too.
      const bool is_at_set_up = is_refused(scenario.yaml);
      INFO(error.what());
      CHECK((is_at_set_up ? holds(scenario, "kind: flow,") : packets.status != Status::complete));
      ++tally[is_at_set_up ? "refused" : "refused in the run"];
    } catch (const std::exception& error) {
      FAIL_CHECK(error.what());
    }
  }
  for (const auto& [outcome, count] : tally) std::cout << outcome << ": " << count << '\n';
  if (const std::uint64_t count = seeds.end - seeds.first; count >= 100)
    CHECK(tally["complete"] >= count * 6 / 10);
}

TEST_CASE("a random scenario with reduction trees of any kind ends truly under both engines",
          "[property]") {
  const Seeds seeds = random_scenario_seeds(24);
  std::map<std::string_view, std::uint64_t> tally;
  for (std::uint64_t seed = seeds.first; seed < seeds.end; ++seed) {
    INFO("NETWEAVE_RANDOM_SCENARIOS=1@" << seed);
    RandomScenario scenario = with_trees(random_scenario(seed), seed);
    INFO(scenario.yaml);
    if (is_refused(scenario.yaml)) continue;
    try {
      ++tally[name_of(check_scenario(scenario, 2))];
      const Outcome packets = simulate(scenario.yaml, {"telemetry=off"});
      tally["with ATP"] += packets.outputs.total("aggregation.atp.checked_sums") > 0 ? 1 : 0;
      scenario.yaml += draw_flow_engine(seed, packets);
      if (packets.status == Status::complete && !is_refused(scenario.yaml))
        check_flow_engine(scenario, packets, 2);
    } catch (const std::exception& error) {
      FAIL_CHECK(error.what());
    }
  }
  for (const auto& [outcome, count] : tally) std::cout << outcome << ": " << count << '\n';
  if (const std::uint64_t count = seeds.end - seeds.first; count >= 24)
    CHECK(tally["with ATP"] >= count / 5);
}

TEST_CASE("print the random scenarios", "[.print]") {
  const Seeds seeds = random_scenario_seeds();
  for (std::uint64_t seed = seeds.first; seed < seeds.end; ++seed) {
    std::cout << "---\n" << random_scenario(seed).yaml;
  }
  std::cout << "...\n";
}

}  // namespace netweave::test
