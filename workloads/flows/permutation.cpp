#include <algorithm>

#include "core/random.hpp"
#include "workloads/flows/traffic.hpp"
#include "workloads/hosts.hpp"

namespace netweave {
namespace {

std::unique_ptr<Workload> make(const Settings& settings, Network& network) {
  const std::vector<HostId> senders = hosts_in(settings, "hosts", network);
  if (senders.size() < 2) settings.fail("hosts", "a permutation needs at least two hosts");

  // Redrawing keeps every derangement equally likely, and takes e draws on average.
  Random random(network.seed(), 0, "permutation");
  std::vector<HostId> receivers = senders;
  while (!std::ranges::equal(senders, receivers, std::not_equal_to{})) {
    random.shuffle(std::span(receivers));
  }

  const Bytes size = settings.size("size");
  Traffic traffic;
  for (std::size_t index = 0; index < senders.size(); ++index) {
    traffic.flows.push_back({senders[index], receivers[index], size});
  }
  return launch(std::move(traffic), settings, network);
}

const Registration<WorkloadMaker> registration{
    {.category = "workload",
     .kind = "permutation",
     .help = "Each host sends one flow to a random other, and receives one.",
     .parameters = {{"size", Type::size, "", "Size of each flow"}, kHostsParameter}},
    make};

}  // namespace
}  // namespace netweave
