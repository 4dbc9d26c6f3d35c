#include "core/format.hpp"
#include "core/quantity.hpp"
#include "net/faults/fault.hpp"

namespace netweave {
namespace {

void make(const Settings& settings, const Topology& topology, FaultPlan& plan) {
  const Rate rate = settings.rate("rate");
  const std::size_t first = plan.links.size();
  add_to_links(settings, topology, {.effect = LinkFault::Effect::degrade, .rate = rate}, plan);
  Rate fastest = 0;
  for (const LinkFault& fault : std::span(plan.links).subspan(first)) {
    fastest = std::max(fastest, topology.links()[fault.link].spec.rate);
  }
  if (rate > fastest) {
    settings.fail("rate", fmt::format("is above the link's own {}", format_rate(fastest)));
  }
}

const Registration<FaultMaker> registration{
    {.category = "fault",
     .kind = "degrade",
     .help = "A link runs at a lower rate. Routes and thresholds stay as they were.",
     .parameters = with_link_keys({{"rate", Type::rate, "", "Its rate meanwhile", "1Mbps.."}})},
    make};

}  // namespace
}  // namespace netweave
