#include "net/faults/fault.hpp"

namespace netweave {
namespace {

void make(const Settings& settings, FaultSite& site) {
  const Time down = settings.time("down");
  const Time cycle = down + settings.time("up");
  constexpr std::int64_t kUsualFlaps = 10;
  const std::int64_t flaps = settings.has("flaps") || !settings.has("until")
                                 ? settings.integer_or("flaps", kUsualFlaps)
                                 : std::numeric_limits<std::int64_t>::max();
  for (const FaultSite::Directions& cable : site.cables()) {
    const Period all = site.period();
    Time from = all.from;
    for (std::int64_t flap = 0; flap < flaps && from < all.until; ++flap, from += cycle) {
      site.add(cable, {.effect = LinkFault::Effect::down},
               {from, std::min(from + down, all.until)});
    }
  }
}

const Registration<FaultMaker> registration{
    {.category = "fault",
     .kind = "link_flap",
     .help = "A link goes down and comes back, again and again.",
     .parameters = FaultSite::cable_keys(
         {{"down", Type::time, "", "Length of each outage", "1ns..1000s"},
          {"up", Type::time, "", "Time between outages", "1ns..1000s"},
          {"flaps", Type::integer, "auto", "Auto is as many as fit before until, or else 10",
           "1..1000000"}})},
    make};

}  // namespace
}  // namespace netweave
