#include "net/faults/fault.hpp"

namespace netweave {
namespace {

void make(const Settings& /*settings*/, FaultSite& site) {
  site.add_to_cables({.effect = LinkFault::Effect::down});
}

const Registration<FaultMaker> registration{
    {.category = "fault",
     .kind = "link_down",
     .help = "A link loses what is on it, and all that is sent to it until routes avoid it.",
     .parameters = FaultSite::cable_keys({})},
    make};

}  // namespace
}  // namespace netweave
