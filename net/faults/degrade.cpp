#include "net/faults/fault.hpp"

namespace netweave {
namespace {

void make(const Settings& settings, FaultSite& site) {
  site.add_to_cables({.effect = LinkFault::Effect::degrade,
                      .rate = settings.rate("rate"),
                      .scales_thresholds = settings.flag("scale_thresholds")});
}

const Registration<FaultMaker> registration{
    {.category = "fault",
     .kind = "degrade",
     .help = "A link runs at a lower rate. Routes stay as they were.",
     .parameters = FaultSite::cable_keys({{"rate", Type::rate, "", "Its rate meanwhile", "1Mbps.."},
                                          {"scale_thresholds", Type::flag, "false",
                                           "Whether a lossy port's marking and queue limit are "
                                           "those of this rate, for the whole run"}})},
    make};

}  // namespace
}  // namespace netweave
