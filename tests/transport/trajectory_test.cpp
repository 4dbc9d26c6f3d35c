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

}  // namespace netweave::test
