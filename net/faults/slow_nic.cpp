#include "net/faults/fault.hpp"

namespace netweave {
namespace {

void make(const Settings& settings, FaultSite& site) {
  for (const HostId host : site.hosts()) {
    site.add(site.links_of(host),
             {.effect = LinkFault::Effect::degrade, .rate = settings.rate("rate")}, site.period());
  }
}

const Registration<FaultMaker> registration{
    {.category = "fault",
     .kind = "slow_nic",
     .help = "A host sends and receives at a lower rate.",
     .parameters = FaultSite::host_keys(
         {{"rate", Type::rate, "", "Of each of its ports meanwhile", "1Mbps.."}})},
    make};

}  // namespace
}  // namespace netweave
