#include "net/faults/fault.hpp"

namespace netweave {
namespace {

void make(const Settings& settings, const Topology& topology, FaultPlan& plan) {
  add_to_links(settings, topology, {.effect = LinkFault::Effect::down}, plan);
}

const Registration<FaultMaker> registration{
    {.category = "fault",
     .kind = "link_down",
     .help = "A link loses what is on it, and all that is sent to it until routes avoid it.",
     .parameters = with_link_keys({})},
    make};

}  // namespace
}  // namespace netweave
