// What every registered congestion control must do at its defaults.
#include <algorithm>
#include <numeric>

#include "core/format.hpp"
#include "core/registry.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scripted_control.hpp"
#include "tests/support/simulate.hpp"
#include "transport/cc/nscc.hpp"

namespace netweave::test {
namespace {

std::vector<std::string> controls() {
  std::vector<std::string> kinds;
  for (const Model* model : registry::models("cc")) kinds.emplace_back(model->kind);
  return kinds;
}

// A control that declares UEC's marking curve or receiver credit runs on UEC's fabric, and any
// other over PFC.
Overrides with_control(const std::string& kind, Overrides rest) {
  const CongestionScheme scheme = ScriptedControl(kind).scheme;
  const bool is_uec = scheme.ecn == kUecMarking || scheme.credit.has_value();
  rest.emplace_back(is_uec ? "extends=uec-400g" : "extends=roce-400g");
  rest.push_back("transport.cc=" + kind);
  return rest;
}

struct Dumbbell {
  int host_gbps;
  int bottleneck_gbps;
  int delay_us;
  int milliseconds;

  // Hosts 1 to 4 reach host 0 over the bottleneck.
  [[nodiscard]] std::string topology() const {
    std::string text = fmt::format("6 1 5  5  0 5 {}Gbps {}us 0", bottleneck_gbps, delay_us);
    for (int host = 1; host <= 4; ++host)
      text += fmt::format("  {} 5 {}Gbps 1us 0", host, host_gbps);
    return topology_file(text);
  }
};

}  // namespace

TEST_CASE("every control keeps a shared bottleneck busy and starves no flow") {
  const std::string kind = GENERATE(from_range(controls()));
  const Dumbbell shape =
      GENERATE(Dumbbell{10, 10, 1, 60}, Dumbbell{100, 100, 1, 30}, Dumbbell{3200, 3200, 1, 12},
               Dumbbell{400, 25, 1, 150}, Dumbbell{10, 10, 1000, 1500});
  const std::string coalescing = GENERATE("0", "1MB");
  CAPTURE(kind, shape.host_gbps, shape.bottleneck_gbps, shape.delay_us, coalescing);
  const auto after = [&](int milliseconds) {
    const Outcome run = simulate(
        "telemetry: off",
        with_control(kind, {shape.topology(), incast(4, "1TB"), "transport.ack_every=" + coalescing,
                            fmt::format("transport.mtu={}",
                                        shape.bottleneck_gbps > 1000 ? "64KiB" : "9000B"),
                            fmt::format("stop.time={}ms", milliseconds)}));
    REQUIRE(run.status == Status::time_limit);
    return run.flows;
  };
  // The first period is left to recover from four line-rate starts.
  const std::vector<FlowRow> before = after(shape.milliseconds);
  std::vector<double> bytes;
  for (const FlowRow& flow : after(2 * shape.milliseconds)) {
    bytes.push_back(
        static_cast<double>(flow.delivered_bytes - before[bytes.size()].delivered_bytes));
  }
  const double total = std::reduce(bytes.begin(), bytes.end());
  CHECK(total / (shape.bottleneck_gbps * 1e6 / 8 * shape.milliseconds) > 0.75);
  CHECK(std::ranges::min(bytes) / (total / 4) > 0.3);
}

TEST_CASE("every control finishes messages of every size at every rate") {
  const std::string kind = GENERATE(from_range(controls()));
  const int gbps = GENERATE(10, 40, 800, 1600, 3200);
  CAPTURE(kind, gbps);
  const Outcome run =
      simulate(R"(
topology: {kind: fat_tree, k: 4, uplink: {rate: 100Gbps}}
workloads:
  - {kind: incast, senders: 8, dst: 0, size: 300KB}
  - kind: flows
    flows: [{src: 1, dst: 9, size: 1}, {src: 2, dst: 9, size: 60}, {src: 3, dst: 9, size: 4096}, {src: 4, dst: 9, size: 4097}]
)",
               with_control(kind, {fmt::format("topology.link.rate={}Gbps", gbps)}));
  run.require_sound();
}

TEST_CASE("with every control the goodput of a lone flow follows the link's rate") {
  const std::string kind = GENERATE(from_range(controls()));
  const int gbps = GENERATE(10, 100, 3200);
  const std::string coalescing = GENERATE("null", "1MB");
  CAPTURE(kind, gbps, coalescing);
  const Outcome run = simulate("topology: {kind: star, hosts: 2}",
                               with_control(kind, {fmt::format("topology.link.rate={}Gbps", gbps),
                                                   "transport.ack_every=" + coalescing,
                                                   incast(1, fmt::format("{}KB", gbps * 100))}));
  run.require_sound();
  CHECK(static_cast<double>(run.fct(0)) <
        (coalescing == "null" ? 1.1 : 1.25) * static_cast<double>(run.flows[0].ideal));
}

TEST_CASE("jobs in one run keep their own controls") {
  const Outcome run = simulate(kStar, {"workloads.1={kind: flows, flows: [{src: 2, dst: 3, size: "
                                       "10MB}], transport: {cc: {kind: fixed, rate: 25Gbps}}}"});
  CHECK(run.flows[0].finish == 842'493'440);
  // Four packet times apart, and then the last packet's own way.
  CHECK(run.flows[1].delivered == (Time{9999} * 4 * 83'840) + (2 * 83'840) + 2'000'000);
}

TEST_CASE("probes sample the chosen flows without changing the result") {
  const Overrides scenario{incast(2, "5MB"), "transport.cc={kind: dcqcn, window: variable}",
                           "switch.ecn={kmin: 5KB, kmax: 20KB}"};
  Overrides probed = scenario;
  probed.emplace_back("probes={flows: [1], interval: 20us}");
  const Outcome run = simulate(kStar, probed, 2);
  CHECK(run.digest == simulate(kStar, scenario).digest);
  REQUIRE(run.probes.size() > 20);
  CHECK(run.probes.front().rate == 100e9);
  CHECK(run.probes.front().alpha == 1);
  CHECK(run.probes.back().rtt >= 4'177'280);
  CHECK(std::ranges::min(run.probes, {}, &ProbeSample::rate).rate < 60e9);
  for (std::size_t i = 1; i < run.probes.size(); ++i) {
    REQUIRE(run.probes[i].flow == 1);
    REQUIRE(run.probes[i].time - run.probes[i - 1].time >= 20 * kMicrosecond);
  }
  CHECK_THROWS_WITH(simulate(kStar, {"probes.flows=[1]"}), Mentions("there is no flow 1"));
}

}  // namespace netweave::test
