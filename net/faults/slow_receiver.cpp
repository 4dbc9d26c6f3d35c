#include "net/faults/fault.hpp"

namespace netweave {
namespace {

void make(const Settings& settings, const Topology& topology, FaultPlan& plan) {
  plan.receivers.push_back({find_host(settings, topology), read_period(settings),
                            settings.rate("rate"), settings.size("buffer")});
}

const Registration<FaultMaker> registration{
    {.category = "fault",
     .kind = "slow_receiver",
     .help =
         "A host takes data slowly or not at all. Its NIC's buffer fills, then pauses the switch "
         "or drops.",
     .parameters =
         {
             kHostKey,
             {"rate", Type::rate, "", "At which it takes wire bytes; 0 is stuck"},
             {"buffer", Type::size, "256KiB", "What the NIC holds before it pauses or drops",
              "1B.."},
         }},
    make};

}  // namespace
}  // namespace netweave
