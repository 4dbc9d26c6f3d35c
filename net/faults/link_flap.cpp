#include "net/faults/fault.hpp"

namespace netweave {
namespace {

std::int64_t count_flaps(const Settings& settings, Time cycle) {
  constexpr std::int64_t kUsualFlaps = 10;
  if (!settings.has("until")) return settings.integer_or("flaps", kUsualFlaps);
  const std::int64_t fitting = divide_up(settings.time("until") - settings.time("at"), cycle);
  return settings.has("flaps") ? std::min(fitting, settings.integer("flaps")) : fitting;
}

void make(const Settings& settings, FaultSite& site) {
  const Time down = settings.time("down");
  const Time cycle = down + settings.time("up");
  const std::int64_t flaps = count_flaps(settings, cycle);
  const std::vector<FaultSite::Directions> cables = site.cables();
  site.check_room(static_cast<double>(flaps) *
                  static_cast<double>(cables.size() * cables.front().size()));
  for (const FaultSite::Directions& cable : cables) {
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
