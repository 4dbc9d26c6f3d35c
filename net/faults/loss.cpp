#include "net/faults/fault.hpp"

namespace netweave {
namespace {

void make(const Settings& settings, FaultSite& site) {
  site.add_to_cables(
      {.effect = LinkFault::Effect::loss, .probability = settings.number("probability")});
}

const Registration<FaultMaker> registration{
    {.category = "fault",
     .kind = "loss",
     .help = "A link corrupts packets at random, acknowledgements and pause frames too.",
     .parameters =
         FaultSite::cable_keys({{"probability", Type::number, "", "Per packet", "0..1"}})},
    make};

}  // namespace
}  // namespace netweave
