#include "net/faults/fault.hpp"

namespace netweave {
namespace {

void make(const Settings& settings, FaultSite& site) {
  for (const HostId host : site.hosts()) {
    site.plan().receivers.push_back(
        {host, site.period(), settings.rate("rate"), settings.size("buffer")});
  }
}

const Registration<FaultMaker> registration{
    {.category = "fault",
     .kind = "slow_receiver",
     .help = "A host takes data slowly or not at all. Its NIC's buffer fills, then pauses the "
             "switch or drops.",
     .parameters = FaultSite::host_keys(
         {{"rate", Type::rate, "", "At which it takes wire bytes; 0 is stuck"},
          {"buffer", Type::size, "256KiB",
           "What the NIC holds before it pauses or drops; with credits, those set the limit",
           "1B.."}})},
    make};

}  // namespace
}  // namespace netweave
