#include <algorithm>
#include <thread>

#include "tests/support/catch.hpp"
#include "tests/support/simulate.hpp"

namespace netweave::test {

TEST_CASE("a ring all-reduce sends its closed form and fills the links") {
  const std::string preset = GENERATE("roce-400g", "uec-400g");
  const Outcome run = simulate(R"(
topology: {kind: leaf_spine, leaves: 2, hosts_per_leaf: 4, spines: 4}
workloads: [{kind: collective, op: all_reduce, size: 256MiB}]
)",
                               {"extends=" + preset});
  run.require_sound();
  const Bytes per_rank = 2 * 7 * 256 * kMiB / 8;
  constexpr int kChannels = 4;
  REQUIRE(run.flows.size() == 8 * kChannels);
  for (const FlowRow& flow : run.flows) CHECK(flow.bytes == per_rank / kChannels);
  const CollectiveRecord& collective = run.workloads[0].collectives.at(0);
  const double header = preset == "uec-400g" ? 64 : 82;
  const double at_payload_rate = static_cast<double>(per_rank) * 20 * (4096 + header) / 4096;
  const double efficiency =
      at_payload_rate / static_cast<double>(collective.finish - collective.start);
  CHECK(efficiency >= 0.95);
  CHECK(efficiency < 1);
  CHECK(collective.finish >= run.last_delivery());
}

TEST_CASE("jobs on disjoint links take their solo times, and on shared ones longer") {
  const std::string yaml = R"(
extends: roce-400g
topology: {kind: leaf_spine, leaves: 2, hosts_per_leaf: 4, spines: 1}
workloads: [{kind: incast, senders: [5, 6, 7], dst: 4, size: 5MB}]
)";
  const Time solo = simulate(yaml).last_finish();
  const auto beside = [&](const std::string& dst) {
    const Outcome run = simulate(
        yaml, {"workloads.1={kind: incast, senders: [1, 2], size: 5MB, dst: " + dst + "}"});
    return std::max({run.flows[0].finish, run.flows[1].finish, run.flows[2].finish});
  };
  CHECK(beside("0") == solo);
  CHECK(beside("4") > solo);
}

TEST_CASE("an idle span is one row of telemetry, and rows end on the interval") {
  const Outcome run = simulate(kStar, {"telemetry.interval=10us",
                                       "workloads.0.flows=[{src: 1, dst: 0, size: 1KB}, {src: 1, "
                                       "dst: 0, size: 1KB, start: 100.000012s}]"});
  REQUIRE(run.telemetry.size() == 3);
  CHECK(run.telemetry[1].start == 10 * kMicrosecond);
  CHECK(run.telemetry[1].end == (100 * kSecond) + (10 * kMicrosecond));
  run.check_telemetry_adds_up();
}

TEST_CASE("the automatic interval keeps the rows of a long run few") {
  const Outcome run = simulate(kStar, {"topology.link.rate=100Mbps", "transport.mtu=100B"});
  // 1.184 s would be 118,400 rows of 10 us.
  CHECK(run.telemetry.size() < 25'000);
  run.check_telemetry_adds_up();
}

TEST_CASE("telemetry ends with a run that leaves links paused or queues standing") {
  const std::string flow_control = GENERATE("pfc", "credit");
  const std::string interval = GENERATE("1us", "70us", "10ms");
  const Outcome run = simulate(
      kStar, {"switch.flow_control=" + flow_control, "telemetry.interval=" + interval,
              "stop.stall=2ms", "faults=[{kind: slow_receiver, host: 0, rate: 0, at: 20us}]"});
  CHECK(run.status == Status::stalled);
  run.check_telemetry_adds_up();
}

TEST_CASE("a stop time leaves live flows unfinished, and costs nothing when it is not reached") {
  const Outcome cut = simulate(kStar, {"stop.time=100us"});
  CHECK(cut.status == Status::time_limit);
  CHECK(cut.sim_time == 100 * kMicrosecond);
  CHECK(cut.flows[0].status == FlowStatus::unfinished);
  CHECK(cut.flows[0].finish == kNever);
  CHECK(cut.packets.in_flight > 0);
  for (const char* stop : {"stop.time=900us", "stop.time=1000s"}) {
    const Outcome whole = simulate(kStar, {stop});
    CHECK(whole.status == Status::complete);
    CHECK(whole.sim_time == 842'493'440);
  }
}

TEST_CASE("a run with no new byte for the stall horizon says who is stuck") {
  const Outcome run = simulate(
      kStar, {"stop.stall=1ms", "faults=[{kind: loss, link: all, probability: 1, at: 50us}]"});
  CHECK(run.status == Status::stalled);
  CHECK_THAT(run.diagnosis.at(0), Mentions("host1 to host0, is stuck"));
}

TEST_CASE("a trigger takes the signal delay to reach another host") {
  const std::string matrix = scratch_file(
      "Nodes 17\nConnections 2\nTriggers 1\n1->0 id 1 start 0 size 1000 send_done_trigger 1\n"
      "9->8 id 2 trigger 1 size 1000\ntrigger id 1 oneshot\n");
  const int threads = GENERATE(1, 2);
  const Outcome run = simulate(
      kStar,
      {"signal_delay=50ns", "workloads=[{kind: flows, format: htsim, path: '" + matrix + "'}]"},
      threads);
  run.require_sound();
  CHECK(run.flows[1].start == run.flows[0].finish + (50 * kNanosecond));
}

TEST_CASE("two simulations run side by side in one process") {
  const std::string yaml = R"(
extends: uec-400g
topology: {kind: fat_tree, k: 4}
workloads: [{kind: permutation, size: 1MB}, {kind: collective, op: all_reduce, size: 100KB}]
)";
  std::string other;
  std::thread beside([&] { other = simulate(yaml).digest; });
  const std::string own = simulate(yaml).digest;
  beside.join();
  CHECK(own == other);
  CHECK(simulate(yaml, {"seed=77", "workloads=[{kind: permutation, size: 1KB}]"}).digest != own);
}

}  // namespace netweave::test
