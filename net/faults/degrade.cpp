#include "net/faults/fault.hpp"

namespace netweave {
namespace {

void make(const Settings& settings, FaultSite& site) {
  site.add_to_cables({.effect = LinkFault::Effect::degrade, .rate = settings.rate("rate")});
}

const Registration<FaultMaker> registration{
    {.category = "fault",
     .kind = "degrade",
     .help = "A link runs at a lower rate. Routes and thresholds stay as they were.",
     .parameters =
         FaultSite::cable_keys({{"rate", Type::rate, "", "Its rate meanwhile", "1Mbps.."}})},
    make};

}  // namespace
}  // namespace netweave
