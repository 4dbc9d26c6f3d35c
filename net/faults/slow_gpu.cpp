#include "net/faults/fault.hpp"

namespace netweave {
namespace {

void make(const Settings& settings, FaultSite& site) {
  for (const HostId host : site.hosts())
    site.plan().gpus.push_back({host, site.period(), settings.number("factor")});
}

const Registration<FaultMaker> registration{
    {.category = "fault",
     .kind = "slow_gpu",
     .help = "A host's compute takes longer.",
     .parameters =
         FaultSite::host_keys({{"factor", Type::number, "", "How many times as long", "1..1000"}})},
    make};

}  // namespace
}  // namespace netweave
