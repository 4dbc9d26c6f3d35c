#include "net/faults/fault.hpp"

namespace netweave {
namespace {

void make(const Settings& settings, FaultSite& site) {
  site.add_to_cables(
      {.effect = LinkFault::Effect::bit_errors, .probability = settings.number("bit_error_rate")});
}

const Registration<FaultMaker> registration{
    {.category = "fault",
     .kind = "bit_errors",
     .help = "A link corrupts bits at random, so long packets are lost more often.",
     .parameters = FaultSite::cable_keys(
         {{"bit_error_rate", Type::number, "", "Per bit, after any error correction", "0..0.5"}})},
    make};

}  // namespace
}  // namespace netweave
