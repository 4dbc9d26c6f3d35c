#include "net/faults/fault.hpp"

namespace netweave {
namespace {

void make(const Settings& /*settings*/, FaultSite& site) {
  for (const NodeId node : site.switches()) {
    site.add(site.links_of(node), {.effect = LinkFault::Effect::down}, site.period());
  }
}

const Registration<FaultMaker> registration{
    {.category = "fault",
     .kind = "switch_down",
     .help = "All of a switch's links are down. It goes on sending what it holds into them, where "
             "that is lost.",
     .parameters = FaultSite::switch_keys({})},
    make};

}  // namespace
}  // namespace netweave
