#include "net/faults/fault.hpp"

namespace netweave {
namespace {

void make(const Settings& settings, const Topology& topology, FaultPlan& plan) {
  add_to_links(settings, topology,
               {.effect = LinkFault::Effect::loss, .probability = settings.number("probability")},
               plan);
}

const Registration<FaultMaker> registration{
    {.category = "fault",
     .kind = "loss",
     .help = "A link corrupts packets at random, acknowledgements and pause frames too.",
     .parameters = with_link_keys({{"probability", Type::number, "", "Per packet", "0..1"}})},
    make};

}  // namespace
}  // namespace netweave
