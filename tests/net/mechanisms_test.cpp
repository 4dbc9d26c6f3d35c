#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/simulate.hpp"

namespace netweave::test {
namespace {

double gbps(const FlowRow& flow, Time time) {
  return static_cast<double>(flow.delivered_bytes) * 1.048 * 8e3 / static_cast<double>(time);
}

// Five switches in a ring, each with a host that sends two switches on.
Overrides ring() {
  std::string text = "10 5 10  5 6 7 8 9";
  std::string flows;
  for (int i = 0; i < 5; ++i) {
    text += fmt::format("  {} {} 100Gbps 1us 0  {} {} 100Gbps 1us 0", i, 5 + i, 5 + i,
                        5 + ((i + 1) % 5));
    flows += fmt::format("{{src: {}, dst: {}, size: 5MB}}, ", i, (i + 2) % 5);
  }
  return {topology_file(text), "workloads.0.flows=[" + flows + "]", "switch.routing.lanes=1",
          "switch.threshold={kind: static, limit: 50KB}"};
}

// How many of the links from spines to cores carry data.
std::int64_t core_links_used(const Overrides& more) {
  Overrides overrides{"topology={kind: fat_tree, k: 4}",
                      "workloads=[{kind: collective, op: all_to_all, size: 16KB}]"};
  overrides.insert(overrides.end(), more.begin(), more.end());
  const Outcome run = simulate(kStar, overrides);
  return std::ranges::count_if(run.links, [&](const LinkRow& link) {
    return run.nodes[link.dst].name.starts_with("core") && link.totals.tx_bytes > 0;
  });
}

}  // namespace

TEST_CASE("credit-limited throughput is the credits over the loop time") {
  const int packets = GENERATE(4, 16);
  const Outcome run = simulate(
      kStar, {"stop.time=500us",
              fmt::format("switch.flow_control={{kind: credit, credits: {}B}}", packets * 1088)});
  // A packet of 1,048 B costs 17 blocks; its credit is back after its own time and two link delays.
  CHECK(gbps(run.flows[0], 498 * kMicrosecond) ==
        Approx(packets * 1048 * 8 / 2083.84).epsilon(0.01));
  CHECK(simulate(kStar, {"switch.flow_control=credit"}).flows[0].finish == 842'493'440);
}

TEST_CASE("credits lose nothing and keep the link full in an incast") {
  const Outcome run = simulate(kStar, {incast(16, "2MB"), "switch.flow_control=credit"});
  run.require_sound();
  CHECK(run.total(&LinkTotals::drops) == 0);
  CHECK(run.total(&LinkTotals::pauses) == 0);
  CHECK(static_cast<double>(run.last_delivery()) == Approx(2'684.96e6).epsilon(0.001));
}

TEST_CASE("back-pressure through a whole tree of credits causes no timeout") {
  const Outcome run =
      simulate("{extends: ib-400g, topology: {kind: fat_tree, k: 6}}", {incast(53, "500KB")});
  run.require_sound();
  CHECK(run.packets.retransmitted == 0);
}

TEST_CASE("headroom allows for link retry") {
  const Outcome run = simulate(
      kStar, {incast(8, "1MB"), "switch={link_retry: 10, threshold: {kind: static, limit: 50KB}}",
              "faults=[{kind: loss, link: all, probability: 0.002}]"});
  CHECK(run.total(&LinkTotals::link_retries) > 0);
  CHECK(run.total(&LinkTotals::drops) == 0);
}

TEST_CASE("weighted classes share a port in their ratio, and a strict one takes it all") {
  const std::string second_source = GENERATE("1", "2");  // at the NIC, and at the switch
  const auto rates = [&](const std::string& scheduler) {
    const Outcome run = simulate(kStar, {"stop.time=700us", "switch.scheduler=" + scheduler,
                                         "workloads.1={kind: flows, class: 4, transport: {mtu: "
                                         "4000B, header: 192B}, flows: [{src: " +
                                             second_source + ", dst: 0, size: 10MB}]}"});
    return std::pair(gbps(run.flows[0], 698 * kMicrosecond),
                     gbps(run.flows[1], 698 * kMicrosecond));
  };
  const auto [heavy, light] = rates("{weights: [1, 1, 1, 3, 1, 1, 1, 1]}");
  CHECK(heavy == Approx(75).epsilon(0.005));
  CHECK(light == Approx(25).epsilon(0.005));
  CHECK(rates("{strict: [3, 7]}").first == Approx(100).epsilon(0.005));
}

TEST_CASE("a packet takes whole cells") {
  const Outcome run = simulate(
      kStar, {incast(2, "1MB"),
              "switch={flow_control: none, cell: 1000B, threshold: {kind: static, limit: 100KB}}"});
  CHECK(run.link("switch0", "host0").max_queue_bytes == 50 * 1048);
}

TEST_CASE("under link retry a corrupt frame costs one link round trip and no resend") {
  const Outcome run = simulate(kStar, {"switch.link_retry=3",
                                       "faults=[{kind: loss, link: [host1, switch0], direction: "
                                       "forward, probability: 1, at: 83840ps, until: 83841ps}]"});
  run.require_sound();
  CHECK(run.flows[0].finish == 842'493'440 + 83'840 + 2'000'000);
  CHECK(run.total(&LinkTotals::link_retries) == 1);
  CHECK(run.total(&LinkTotals::drops) == 0);
  CHECK(run.packets.retransmitted == 0);
}

TEST_CASE("a ring of lossless switches deadlocks, and the cycle is named") {
  Overrides overrides = ring();
  overrides.push_back(std::string("switch.flow_control=") + GENERATE("pfc", "credit"));
  const Outcome run = simulate(kStar, overrides);
  CHECK(run.status == Status::deadlock);
  CHECK_THAT(run.diagnosis.at(0),
             Mentions("switch5 -> switch6 -> switch7 -> switch8 -> switch9 -> switch5"));
  CHECK(run.sim_time < 5 * kMillisecond);
  CHECK(simulate(kStar, overrides, 3).digest == run.digest);
  overrides.emplace_back(
      GENERATE("stop.time=900us", "workloads.1={kind: permutation, size: 1, start: 100s}"));
  CHECK(simulate(kStar, overrides).status == Status::deadlock);
}

TEST_CASE("the watchdog breaks that deadlock, and the flows finish") {
  Overrides overrides = ring();
  overrides.emplace_back("switch.flow_control.watchdog=on");
  if (GENERATE(false, true)) {
    overrides.insert(overrides.end(),
                     {"switch.flow_control.watchdog={detect: 100us, restore: 100us}",
                      std::string("transport.recovery=") + GENERATE("go_back_n", "selective")});
  }
  const Outcome run = simulate(kStar, overrides);
  run.require_sound();
  CHECK(run.drops(DropCause::watchdog) > 0);
  CHECK(std::ranges::count(run.events, LinkEventKind::watchdog_trip, &LinkEvent::kind) > 0);
}

TEST_CASE("a receiver that drains at half rate holds its sender to that") {
  const std::string flow_control = GENERATE("pfc", "credit");
  const Outcome run = simulate(kStar, {"switch={buffer: 4MB, flow_control: " + flow_control + "}",
                                       "faults=[{kind: slow_receiver, host: 0, rate: 50Gbps}]"});
  run.require_sound();
  CHECK(run.total(&LinkTotals::drops) == 0);
  CHECK(static_cast<double>(run.last_delivery()) == Approx(2 * 838.4e6).epsilon(0.005));
}

TEST_CASE("a stuck receiver's pauses block a flow that only shares a link with it") {
  const std::string yaml = R"(
extends: roce-100g
topology: {kind: leaf_spine, leaves: 2, hosts_per_leaf: 2, spines: 1}
switch: {buffer: 2MB, ecn: off}
transport: {cc: none, rto: 1s}
workloads: [{kind: flows, flows: [{src: 2, dst: 0, size: 5MB}, {src: 3, dst: 1, size: 1MB, start: 500us}]}]
faults: [{kind: slow_receiver, host: host0, rate: 0, until: 5ms}]
)";
  const Outcome storm = simulate(yaml);
  storm.require_sound();
  CHECK(storm.flows[1].finish > 5 * kMillisecond);
  CHECK(storm.link("host3", "leaf1").pauses > 0);

  const Outcome guarded =
      simulate(yaml, {"switch.flow_control.watchdog={detect: 1ms, restore: 1ms}"});
  guarded.require_sound();
  CHECK(guarded.flows[1].finish < 1500 * kMicrosecond);

  const Outcome for_ever = simulate(yaml, {"faults.0.until=never", "stop.stall=20ms"});
  CHECK(for_ever.status == Status::stalled);
  CHECK_THAT(join(for_ever.diagnosis, "\n"),
             Mentions("leaf0 is held back by the flow control of host0"));
}

TEST_CASE("one hash on all tiers polarises, and another function or seed cures it") {
  CHECK(core_links_used({"switch.routing.hash.seed=1"}) == 8);
  CHECK(core_links_used({}) == 16);
  // A linear hash gives each spine's flows one parity, whatever its seed.
  CHECK(core_links_used({"switch.routing.hash={function: crc32, seed: 1}",
                         "switch.tiers.spine.routing.hash.seed=2"}) == 8);
  CHECK(core_links_used({"switch.routing.hash.function=crc32",
                         "switch.tiers.spine.routing.hash.function=crc16"}) == 16);
  CHECK(core_links_used({"switch.routing.hash.fields=[]"}) <= 8);
}

TEST_CASE("weighted ECMP splits by rate and by the weights given") {
  const Outcome run = simulate(
      kStar,
      {topology_file("6 4 6  2 3 4 5  1 2 10Gbps 1us 0  2 3 100Gbps 1us 0  2 4 50Gbps 1us 0  3 5 "
                     "100Gbps 1us 0  4 5 100Gbps 1us 0  5 0 100Gbps 1us 0"),
       "transport={kind: uec, header: 48B, paths: {kind: spray, entropies: 65536}}",
       "switch.routing={kind: weighted_ecmp, weights: [{from: switch2, to: switch3, weight: 2}]}"});
  CHECK(static_cast<double>(run.link("switch2", "switch3").tx_bytes) ==
        Approx(10.48e6 * 0.8).epsilon(0.02));
}

TEST_CASE("a flowlet moves only after a gap") {
  const auto spines_used = [](const std::string& gap) {
    const Outcome run = simulate(
        kStar, {"topology={kind: leaf_spine, leaves: 2, hosts_per_leaf: 1, spines: 4}",
                "workloads.0.flows.0.size=100KB", "transport.cc={kind: fixed, rate: 1Gbps}",
                "switch.routing={kind: flowlet, gap: " + gap + "}"});
    return std::ranges::count_if(run.links, [&](const LinkRow& link) {
      return run.nodes[link.src].name == "leaf1" && link.port > 0 && link.totals.tx_bytes > 0;
    });
  };
  CHECK(spines_used("8.4us") == 1);  // the packets are 8.384 us apart
  CHECK(spines_used("8.3us") == 4);
}

TEST_CASE("adaptive routing fills a fabric where ECMP collides, unless its view is stale") {
  const auto slowdown = [](const Overrides& overrides) {
    const Outcome run = simulate(R"(
extends: spectrum-x-like-400g
topology: {kind: leaf_spine, leaves: 4, hosts_per_leaf: 8, spines: 8}
transport: {cc: none}
workloads: [{kind: permutation, size: 8MB}]
)",
                                 overrides);
    run.require_sound();
    return static_cast<double>(run.last_finish()) /
           static_cast<double>(std::ranges::max(run.flows, {}, &FlowRow::ideal).ideal);
  };
  CHECK(slowdown({}) < 1.05);
  CHECK(slowdown({"switch.routing=ecmp"}) > 1.9);
  CHECK(slowdown({"switch.routing.refresh=40us", "switch.routing.regrade=false"}) > 1.1);
}

TEST_CASE("adaptive routing does not herd between two refreshes") {
  // All the hosts of one leaf send at line rate, over as many uplinks.
  const int hosts = GENERATE(8, 32);
  const auto longest_queue = [&](const std::string& routing) {
    std::string flows;
    for (int host = 0; host < hosts; ++host)
      flows += fmt::format("{{src: {}, dst: {}, size: 1MB}}, ", host, host + hosts);
    const Outcome run = simulate(
        "{extends: spectrum-x-like-400g, transport: {cc: none}}",
        {fmt::format("topology={{kind: leaf_spine, leaves: 2, hosts_per_leaf: {0}, spines: {0}}}",
                     hosts),
         "workloads=[{kind: flows, flows: [" + flows + "]}]", "switch.routing=" + routing});
    run.require_sound();
    Bytes longest = 0;
    for (const LinkRow& link : run.links) {
      if (run.nodes[link.src].name == "leaf0")
        longest = std::max(longest, link.totals.max_queue_bytes);
    }
    return longest;
  };
  // With one grade for all, the choice is blind. Knowing the queues must help, where a herd harms.
  const Bytes blind = longest_queue("{kind: adaptive, grades: [1e9]}");
  CHECK(longest_queue("adaptive") < blind);
  CHECK(longest_queue("{kind: adaptive, regrade: false}") > blind);
}

TEST_CASE("a tier's settings apply to that tier alone") {
  const Overrides fabric{"topology={kind: fat_tree, k: 4}", "workloads.0.flows.0.src=15"};
  Overrides tiered = fabric;
  tiered.emplace_back(
      "switch={latency: 1ns, tiers: {spine: {latency: 10ns}, core: {latency: 100ns}}}");
  CHECK(simulate(kStar, tiered).flows[0].delivered ==
        simulate(kStar, fabric).flows[0].delivered + (122 * kNanosecond));
  CHECK_THROWS_WITH(simulate(kStar, {"switch.tiers.spine.latency=1us"}), Mentions("no such tier"));
}

TEST_CASE("set-up warns of what operators get wrong, and not of the presets") {
  const auto warnings = [](const std::string& change) {
    return simulate(kStar, {incast(1, "1KB"), "transport.cc=dcqcn", change}).all_warnings();
  };
  CHECK(warnings("seed=1").empty());
  CHECK_THAT(warnings("switch.flow_control.headroom=10KB"),
             Mentions("too small for a 100Gbps link"));
  CHECK_THAT(warnings("switch.buffer=2MB"), Mentions("PFC can fire before ECN"));
  CHECK_THAT(warnings("switch.buffer=100KB"), Mentions("that 17 ports set aside"));
  CHECK_THAT(warnings("switch.ecn=off"), Mentions("dcqcn needs ECN marks"));
}

}  // namespace netweave::test
