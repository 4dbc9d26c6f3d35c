// Each expected value is worked out by hand from the algorithm's description.
#include <array>

#include "tests/support/catch.hpp"
#include "tests/support/scripted_control.hpp"

namespace netweave::test {

TEST_CASE("DCQCN cuts on its timer, then recovers in three stages") {
  const ScriptedControl cc(
      "{kind: dcqcn, g: 0.5, additive_increase: 1Gbps, hyper_increase: 5Gbps}");
  cc->on_notification(0);
  CHECK(cc.gbps_at(us(3.9)) == 100);
  // Four quiet ticks have halved alpha to 1/16, so the cut is by 1/32.
  CHECK(cc.gbps_at(us(4)) == Approx(96.875));
  cc->on_notification(us(7.5));
  // Alpha was 1/128 at 7 us, and 1/256 + 1/2 at 8 us.
  const double second = 96.875 * (1 - (129.0 / 512));
  CHECK(cc.gbps_at(us(8)) == Approx(second));
  CHECK(cc.gbps_at(us(307)) == Approx(second));
  // Cuts in a row have left the target at 100.
  const double recovered = (second + 100) / 2;
  CHECK(cc.gbps_at(us(308)) == Approx(recovered));

  cc->on_notification(us(311.5));  // alpha is now 1/2, and the target falls to the current rate
  const double third = recovered * 0.75;
  CHECK(cc.gbps_at(us(312)) == Approx(third));
  const double fast = (third + recovered) / 2;
  CHECK(cc.gbps_at(us(612)) == Approx(fast));
  const double additive = (fast + recovered + 1) / 2;
  CHECK(cc.gbps_at(us(912)) == Approx(additive));
  CHECK(cc.gbps_at(us(1212)) == Approx((additive + recovered + 6) / 2));
  CHECK(cc.gbps_at(1000 * kSecond) == 100);
}

TEST_CASE("DCQCN's options change its target, floor, window and signals") {
  const ScriptedControl cc(
      "{kind: dcqcn, g: 0, clamp_target: true, min_rate: 20Gbps, window: variable, notify: ack, "
      "cut_on_loss: true}");
  CHECK(cc->window == 150'000);
  cc->on_ack({.now = 0, .is_marked = true});
  CHECK(cc.gbps_at(us(4)) == 50);
  CHECK(cc->window == 75'000);
  cc->on_loss({.now = us(5)});
  CHECK(cc.gbps_at(us(8)) == 25);
  cc->on_ack({.now = us(9), .is_marked = true});
  CHECK(cc.gbps_at(us(12)) == 20);
  CHECK(cc.gbps_at(us(312)) == 22.5);
}

TEST_CASE("HPCC follows the busiest hop from a reference that moves once a round trip") {
  const ScriptedControl cc("{kind: hpcc, eta: 0.8, additive_increase: 1Gbps, max_stage: 1}");
  const auto feed = [&](double time, Bytes sent, Bytes queue, std::int64_t acknowledged) {
    const std::array hops{HopRecord{us(time), sent, 0, 400 * kGbps, 0},
                          HopRecord{us(time), sent, queue, 100 * kGbps, 1}};
    cc->on_ack(
        {.now = us(time), .acknowledged = acknowledged, .sent = acknowledged + 10, .hops = hops});
    return cc->rate / 1e9;
  };
  CHECK(feed(0, 0, 150'000, 1) == 100);
  // Full, with one product queued, for half a round trip: U = (1 + 2) / 2.
  const double first = (100 * 0.8 / 1.5) + 1;
  CHECK(feed(6, 75'000, 300'000, 2) == Approx(first));
  CHECK(cc->window == 82'000);
  // The lesser of two queues counts: U = 1, and still from the reference of 100.
  CHECK(feed(18, 225'000, 0, 12) == Approx(81));
  // U = 0.5 is below eta: one additive stage, then a multiplicative one.
  CHECK(feed(30, 300'000, 0, 23) == Approx(82));
  CHECK(feed(42, 412'500, 0, 34) == Approx((82 * 0.8 / 0.75) + 1));
}

TEST_CASE("HPCC can keep a rate for each hop, and skip hops without a queue") {
  const auto rate_after = [](const std::string& option, std::int64_t step) {
    const ScriptedControl cc("{kind: hpcc, eta: 0.8, additive_increase: 1Gbps, " + option + "}");
    // The first hop is full for a round trip, and then the second. The other is half full.
    const std::array<std::array<Bytes, 2>, 3> sent{{{0, 0}, {150'000, 75'000}, {225'000, 225'000}}};
    for (std::int64_t round = 0; round < 3; ++round) {
      const Time now = round * us(12);
      const std::array hops{HopRecord{now, sent.at(round)[0], 0, 100 * kGbps, 0},
                            HopRecord{now, sent.at(round)[1], 0, 100 * kGbps, 1}};
      cc->on_ack(
          {.now = now, .acknowledged = round * step, .sent = (round * step) + 10, .hops = hops});
    }
    return cc->rate / 1e9;
  };
  CHECK(rate_after("rate_per_hop: false", 20) == Approx((81 * 0.8) + 1));
  CHECK(rate_after("rate_per_hop: true", 20) == Approx(81));
  CHECK(rate_after("skip_empty_hops: false", 1) == Approx(81));
  CHECK(rate_after("skip_empty_hops: true", 1) == 100);
  // The counts read 0, 140 KB and 210 KB on the first hop, and 0, 70 KB and 210 KB on the second.
  CHECK(rate_after("sent_unit: 70KB", 1) == Approx((100 * 0.8 * 15 / 14) + 1));
  // The clock reads 0, 10 us and 20 us, so both samples are 1.2 and each has the weight 10/12.
  CHECK(rate_after("time_unit: 10us", 1) == Approx((100 * 0.8 / (1.2 - (0.2 / 36))) + 1));
}

TEST_CASE("NSCC increases by delay and decreases by marks") {
  // The scale is 1 and the target 12 us, so the gains are in whole packets.
  const ScriptedControl cc("{kind: nscc, initial_window: 100KB, delay_weight: 1}");
  const auto feed = [&](double time, Bytes bytes, double delay, bool is_marked) {
    cc->on_ack({.now = us(time), .bytes = bytes, .rtt = us(12 + delay), .is_marked = is_marked});
    return cc->window;
  };
  // Proportional: 4 packets x 10 KB x 6/12, over the window.
  CHECK(feed(1, 10'000, 6, false) == Approx(100'200));
  // Fair: 5 packets x 10,020 B over the window.
  CHECK(feed(2, 10'020, 13, false) == Approx(100'700));
  // Marked below the target: only the 150 B that each round trip adds.
  CHECK(feed(13, 1000, 6, true) == Approx(100'850));
  // Marked at 16 us: by 0.8 x 4/16, and not again within a round trip.
  CHECK(feed(14, 1000, 16, true) == Approx(80'680));
  CHECK(feed(15, 1000, 16, true) == Approx(80'680));
  // More than a window without delay: a quarter of the bytes at once.
  CHECK(feed(16, 100'000, 0.5, false) == Approx(105'680));
  CHECK(feed(17, 1'000'000, 0.5, false) == Approx(225'000));
}

TEST_CASE("NSCC drops to what arrived after a trim, then ignores what was in flight") {
  const ScriptedControl cc("nscc");
  CHECK(cc->window == 225'000);
  const auto trim = [&](double time) {
    cc->on_loss({.now = us(time), .cause = Loss::Cause::trim, .bytes = 1000, .in_flight = 2000});
    return cc->window;
  };
  CHECK(trim(10) == 224'000);
  cc->on_ack({.now = us(11), .bytes = 5000, .rtt = us(13), .is_marked = true});
  CHECK(trim(35) == 5000);
  CHECK(trim(36) == 5000);
  CHECK(trim(37) == 4000);
}

TEST_CASE("the paper's DCQCN cuts at once, and recovers by timer and by bytes") {
  const ScriptedControl cc(
      "{kind: dcqcn_paper, g: 0.5, fast_recovery_steps: 1, increase_bytes: 1MB, additive_increase: "
      "2Gbps, hyper_increase: 8Gbps}");
  cc->on_notification(0);
  CHECK(cc.gbps_at(0) == 50);
  CHECK(cc.gbps_at(us(55)) == 75);
  // One quiet interval has halved alpha. The cut uses that, and only then raises it.
  cc->on_notification(us(60));
  CHECK(cc.gbps_at(us(60)) == 56.25);
  CHECK(cc->alpha(us(60)) == 0.75);
  CHECK(cc.gbps_at(us(115)) == 65.625);
  // The timer has passed fast recovery, so the target rises to 77; then both have, and it goes
  // to 85.
  cc->on_send(us(116), 1'000'000);
  CHECK(cc.gbps_at(us(116)) == 71.3125);
  CHECK(cc.gbps_at(us(170)) == 78.15625);
  CHECK(cc.scheme.notifications.value_or(CongestionScheme::Notifications{}).interval == us(50));
}

TEST_CASE("TIMELY follows the gradient between its two thresholds") {
  const ScriptedControl cc(
      "{kind: timely, weight: 0.5, additive_increase: 1Gbps, hyper_increase: 3Gbps}");
  std::int64_t sent = 0;
  const auto round = [&](double rtt) {
    cc->on_ack({.rtt = us(rtt), .acknowledged = sent + 1, .sent = sent + 10});
    sent += 10;
    return cc->rate / 1e9;
  };
  CHECK(round(60) == 100);
  CHECK(round(70) == Approx(80));  // a trend of 5 us in 20, times 0.8
  cc->on_ack({.rtt = us(400), .acknowledged = sent, .sent = sent});
  CHECK(round(60) == Approx(81));
  CHECK(round(1000) == Approx(81 * 0.6));
  for (int step = 1; step <= 5; ++step) CHECK(round(40) == Approx(48.6 + step));
  CHECK(round(45) == Approx(56.6));
}

TEST_CASE("DCTCP cuts once a window, by half of alpha") {
  const ScriptedControl cc("{kind: dctcp, g: 0.5, additive_increase: 1Gbps}");
  const auto feed = [&](std::int64_t acknowledged, bool is_marked) {
    cc->on_ack({.is_marked = is_marked, .acknowledged = acknowledged, .sent = acknowledged + 2});
    return cc->rate / 1e9;
  };
  CHECK(feed(1, false) == 100);
  CHECK(feed(2, true) == 50);
  CHECK(cc->window == 75'000);
  CHECK(feed(3, true) == 50);
  // Two of the round's four packets were marked.
  CHECK(feed(4, false) == 50);
  CHECK(cc->alpha(0) == 0.75);
  CHECK(feed(5, true) == 31.25);
  // One of three; the cut is still in force, so there is no increase yet.
  CHECK(feed(7, false) == 31.25);
  CHECK(cc->alpha(0) == Approx((0.75 + (1.0 / 3)) / 2));
  CHECK(feed(10, false) == 32.25);
  cc->on_loss({});
  CHECK(cc->rate == 16.125e9);
}

TEST_CASE("Swift adds below its target and cuts in proportion above it") {
  const ScriptedControl cc("{kind: swift, initial_window: 10, scaling_range: 0}");
  const auto feed = [&](double time, double rtt, Bytes bytes) {
    cc->on_ack({.now = us(time), .bytes = bytes, .rtt = us(rtt), .switches = 5});
    return cc->window;
  };
  CHECK(feed(1, 30, 10'000) == 11'000);
  CHECK(feed(2, 40, 1000) == 8000);  // 11 x (1 - 0.8 x 10/40) is 8.8
  CHECK(feed(3, 40, 1000) == 8000);
  CHECK(feed(200, 400, 1000) == 4000);  // by half at most
  for (const double time : {1000, 2000, 3000})
    cc->on_loss({.now = us(time), .cause = Loss::Cause::timeout});
  // The smoothed round trip went 12, 16.5, 22.375, 26.78 and 120.09 us; a packet goes every 100.
  CHECK(cc->window == 1000);
  CHECK(cc->rate == Approx(8000 / (100 * 120.0859e-6)));
}

TEST_CASE("Swift's target at a window of one packet is 30.2 us higher") {
  const auto grows_at = [](double rtt) {
    const ScriptedControl cc("{kind: swift, initial_window: 1}");
    cc->on_ack({.bytes = 1000, .rtt = us(rtt)});
    return cc->window == 2000;
  };
  CHECK(grows_at(25 + 30.15));
  CHECK_FALSE(grows_at(25 + 30.35));
}

TEST_CASE("RCCC spends its first credit, then only what it is granted") {
  const ScriptedControl cc("rccc");
  cc->on_send(0, 1000);
  CHECK(cc->credit_wanted(50'000, 1) == 1000);
  CHECK_FALSE(cc->is_held);
  cc->on_ack({});
  CHECK(cc->is_held);
  CHECK(cc->credit_wanted(1'000'000, 1) == 225'000);
  cc->on_grant(1500);
  CHECK(cc->credit_wanted(9500, 2) == 1500 + 4000);
  cc->on_send(0, 1000);
  CHECK_FALSE(cc->is_held);
  cc->on_send(0, 1000);
  CHECK(cc->is_held);
}

TEST_CASE("with both UEC controls the window caps the demand and ignores last-hop trims") {
  const ScriptedControl cc("{kind: nscc_rccc, initial_window: 20KB}");
  cc->on_loss({.now = 1, .cause = Loss::Cause::last_hop_trim, .bytes = 1000});
  CHECK(cc->window == 20'000);
  cc->on_loss({.now = 2, .cause = Loss::Cause::trim, .bytes = 1000});
  CHECK(cc->window == 19'000);
  CHECK(cc->credit_wanted(1'000'000, 1) == 20'000);
}

}  // namespace netweave::test
