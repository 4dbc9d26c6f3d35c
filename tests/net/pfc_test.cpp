#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/support/simulate.hpp"

namespace netweave::test {

TEST_CASE("PFC alone makes a 16:1 incast lossless and keeps its link full") {
  const Outcome run = simulate(kStar, {incast(16, "2MB")});
  run.require_sound();
  CHECK(run.total(&LinkTotals::pauses) > 0);
  CHECK(run.total(&LinkTotals::drops) == 0);
  CHECK(run.packets.retransmitted == 0);
  CHECK(static_cast<double>(run.last_delivery()) == Approx(2'684.96e6).epsilon(0.005));

  const Outcome with_dcqcn = simulate(kStar, {incast(16, "2MB"), "transport.cc=dcqcn"});
  with_dcqcn.require_sound();
  CHECK(with_dcqcn.outputs.total("packets.cnps") > 0);
  CHECK(with_dcqcn.total(&LinkTotals::pauses) < run.total(&LinkTotals::pauses));
}

TEST_CASE("HPCC holds the settled queue of an incast below one bandwidth-delay product") {
  const Outcome run = simulate(kStar, {incast(16, "2MB"), "transport.cc=hpcc"});
  run.require_sound();
  const std::size_t bottleneck = run.link_index("switch0", "host0");
  Bytes settled = 0;
  for (const Outcome::Row& row : run.telemetry) {
    if (row.start >= 200 * kMicrosecond)
      settled = std::max(settled, row.links[bottleneck].max_queue_bytes);
  }
  CHECK(settled < 52'000);
  CHECK(static_cast<double>(run.last_delivery()) < 32e6 * 1.09 * 80 / 0.9);
}

TEST_CASE("senders pause at the share that dynamic thresholds give them") {
  const Outcome run =
      simulate(kStar, {incast(4, "10MB"), "switch.buffer=4MB", "switch.threshold.alpha=0.5",
                       "switch.flow_control={headroom: 30KB, reserve: 0, response: 0ns}"});
  // With n full queues each holds alpha / (1 + n alpha) of what the headroom of two classes leaves.
  const double shared = 4e6 - (17 * 2 * 30e3);
  const auto peak = static_cast<double>(run.link("switch0", "host0").max_queue_bytes);
  CHECK(peak >= 4 * shared * 0.5 / 3);
  CHECK(peak <= (4 * shared * 0.5 / 3) + (4 * 30e3));
}

TEST_CASE("derived headroom loses nothing, whatever the packets, cells, cable and response") {
  const std::string mtu = GENERATE("1B", "17B", "9000B");
  const std::string variant = GENERATE(
      "switch.cell=1B", "switch.cell=256B", "topology.link.delay=7us", "switch.latency=2us",
      "switch.flow_control.response=3us", "transport.ack_class=data");
  CAPTURE(mtu, variant);
  const Outcome run =
      simulate(kStar, {"transport.mtu=" + mtu, variant, "topology.hosts=5",
                       "switch.threshold={kind: static, limit: 20KB}",
                       incast(4, mtu == "9000B" ? "2MB" : (mtu == "1B" ? "8KB" : "100KB")),
                       "workloads.1={kind: permutation, size: 5KB}"});
  run.require_sound();
  CHECK(run.total(&LinkTotals::pauses) > 0);
  CHECK(run.total(&LinkTotals::drops) == 0);
}

TEST_CASE("too little headroom is warned of, and its drops are counted under that cause") {
  const Outcome run = simulate(kStar, {incast(16, "2MB"), "switch.flow_control.headroom=5KB"});
  run.require_sound();
  CHECK(run.drops(DropCause::headroom) > 0);
  CHECK(run.drops(DropCause::headroom) == run.total(&LinkTotals::drops));
  CHECK_THAT(run.all_warnings(), Mentions("too small for a 100Gbps link"));
}

TEST_CASE("a pause stops only its own class, at a NIC with any number of connections") {
  const Outcome run = simulate(
      kStar,
      {incast(8, "2MB"), "switch.buffer=2MB",
       "workloads.1={kind: flows, flows: [{src: 1, dst: 0, size: 2MB}]}",
       "workloads.2={kind: flows, class: 4, flows: [{src: 1, dst: 16, size: 5MB, start: 200us}]}"});
  run.require_sound();
  CHECK(run.link("host1", "switch0").pauses > 0);
  // Class 3 gets an eighth of host 1's link, and class 4 has the rest.
  CHECK(static_cast<double>(run.fct(9)) == Approx(5e6 * 1.048 * 80 * 8 / 7).epsilon(0.03));
  CHECK(std::ranges::none_of(run.events,
                             [](const LinkEvent& event) { return event.traffic_class == 4; }));
}

TEST_CASE("a long pause is refreshed and counted once") {
  const Outcome run = simulate(kStar, {incast(16, "2MB"), "switch.flow_control.quanta=200"});
  run.require_sound();
  CHECK(run.total(&LinkTotals::drops) == 0);
  // 200 quanta last 1.024 us, and the mean pause is far longer.
  CHECK(run.total(&LinkTotals::paused) > 10 * kMicrosecond * run.total(&LinkTotals::pauses));
}

TEST_CASE("traffic restarts when the quanta run out after a lost resume") {
  const Overrides scenario{incast(2, "1MB"), "switch.threshold={kind: static, limit: 100KB}"};
  const Outcome clean = simulate(kStar, scenario);
  const std::size_t link = clean.link_index("host1", "switch0");
  const auto first = [link](const Outcome& run, LinkEventKind kind) {
    return std::ranges::find_if(
               run.events,
               [&](const LinkEvent& event) { return event.link == link && event.kind == kind; })
        ->time;
  };
  constexpr Time kResponse = Time{394} * 64 * 80;
  const Time sent = first(clean, LinkEventKind::resume) - kResponse - kMicrosecond - (64 * 80);
  Overrides faulty = scenario;
  faulty.push_back(
      "faults=[{kind: loss, probability: 1, link: [switch0, host1], direction: forward, at: " +
      std::to_string(sent) + "ps, until: " + std::to_string(sent + 1) + "ps}]");
  const Outcome run = simulate(kStar, faulty);
  run.require_sound();
  CHECK(run.drops(DropCause::loss) == 1);
  CHECK(first(run, LinkEventKind::resume) == first(run, LinkEventKind::pause) + (65'535 * 64 * 80));
}

TEST_CASE("a window keeps DCQCN from pausing, and the results say how near it came") {
  const Overrides scenario{"topology.hosts=41", incast(40, "2MB"), "transport.cc=dcqcn",
                           "switch.buffer=8MiB"};
  Overrides capped = scenario;
  capped.emplace_back("transport.cc.window=fixed");
  const Outcome open = simulate(kStar, scenario);
  const Outcome windowed = simulate(kStar, capped);
  open.require_sound();
  windowed.require_sound();
  CHECK(open.total(&LinkTotals::pauses) > 0);
  CHECK(open.link("host1", "switch0").peak_xoff_use == 1);
  CHECK(windowed.total(&LinkTotals::pauses) == 0);
  CHECK(windowed.link("host1", "switch0").peak_xoff_use > 0);
  CHECK(windowed.link("host1", "switch0").peak_xoff_use < 1);
}

TEST_CASE("a late CNP raises the peak queue by what arrives in the meantime") {
  const auto peak = [](const std::string& delay) {
    const Outcome run =
        simulate(kStar, {topology_file("3 1 2  2  1 2 100Gbps 1us 0  0 2 25Gbps 1us 0"),
                         "switch={buffer: 64MiB, ecn: {kmin: 100KB, kmax: 100KB}}",
                         "transport.cc={kind: dcqcn, cnp_delay: " + delay + "}"});
    return static_cast<double>(run.link("switch2", "host0").max_queue_bytes);
  };
  CHECK(peak("55us") - peak("0us") == Approx(75e9 / 8 * 55e-6).epsilon(0.02));
}

}  // namespace netweave::test
