#pragma once

#include "tests/support/settings.hpp"
#include "transport/cc/congestion_control.hpp"

namespace netweave::test {

// A congestion control with no network: 100 Gb/s, 1,000 B packets without headers and a 12 us
// round trip, so that a bandwidth-delay product is 150 packets.
struct ScriptedControl {
  static constexpr TransportFacts kFacts{.mtu = 1000,
                                         .packet = 1000,
                                         .round_trip = 12 * kMicrosecond,
                                         .fastest_host = 100 * kGbps,
                                         .slowest_link = 100 * kGbps,
                                         .most_switches = 1,
                                         .switches_mark = true};

  explicit ScriptedControl(const std::string& yaml)
      : scheme(settings_from("cc", yaml).make<CongestionMaker>(kFacts)),
        control(scheme.create({.line_rate = kFacts.fastest_host, .packet = kFacts.packet})) {}

  CongestionControl* operator->() const { return control.get(); }
  // After its timers have caught up with `now`.
  [[nodiscard]] double gbps_at(Time now) const {
    control->on_send(now, 0);
    return control->rate / 1e9;
  }

  CongestionScheme scheme;
  std::unique_ptr<CongestionControl> control;
};

constexpr Time us(double count) { return static_cast<Time>(count * 1e6); }

}  // namespace netweave::test
