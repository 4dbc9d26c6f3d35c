#include "transport/cc/rate_window.hpp"

#include "core/fine_time.hpp"
#include "core/quantity.hpp"
#include "net/links/flow_control.hpp"

namespace netweave {

std::vector<Parameter> RateWindow::with_keys(std::string_view default_mode,
                                             std::vector<Parameter> own) {
  own.insert(own.end(),
             {{"window", Type::choice, default_mode,
               "Caps the payload in flight at base_rtt times the line rate (fixed) or "
               "the current rate (variable)",
               "none fixed variable"},
              {"base_rtt", Type::time, "auto", "Auto is the path's round trip", "1ns..100s"}});
  return own;
}

RateWindow::RateWindow(const Settings& settings, const TransportFacts& facts)
    : base_rtt_(settings.time_or("base_rtt", facts.round_trip)),
      mtu_(static_cast<double>(facts.mtu)) {
  if (settings.text("window") == "fixed") mode_ = Mode::fixed;
  if (settings.text("window") == "variable") mode_ = Mode::variable;
  if (mode_ != Mode::none) {
    settings.note("window", format_size(bytes_in(base_rtt_, facts.fastest_host)) + " at line rate");
  }
}

void RateWindow::report_unused_base_rtt(const Settings& settings) {
  if (settings.text("window") == "none")
    settings.ignore("base_rtt", settings.path() + ".window is none");
}

double scaled_rate(const Settings& settings, std::string_view key, Rate at_100g,
                   const TransportFacts& facts) {
  const auto scaled = static_cast<Rate>(Wide{at_100g} * facts.slowest_link / (100 * kGbps));
  return static_cast<double>(settings.rate_or(key, std::max<Rate>(1, scaled)));
}

Time scaled_time(const Settings& settings, std::string_view key, Time usual,
                 const TransportFacts& facts) {
  return settings.time_or(key, scaled_to_round_trip(usual, facts.round_trip));
}

}  // namespace netweave
