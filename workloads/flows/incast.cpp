#include <algorithm>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "workloads/flows/traffic.hpp"
#include "workloads/hosts.hpp"

namespace netweave {
namespace {

std::vector<HostId> listed_senders(const Settings& settings, const Network& network, HostId dst) {
  std::vector<HostId> senders = hosts_in(settings, "senders", network);
  if (std::ranges::find(senders, dst) != senders.end()) {
    settings.fail("senders", fmt::format("host {} is the receiver; see 'dst'", dst));
  }
  return senders;
}

std::vector<HostId> counted_senders(const Settings& settings, std::vector<HostId> others) {
  if (others.empty()) settings.fail("senders", "there is no host but the receiver");
  if (!settings.has("senders")) return others;
  std::int64_t count = 0;
  try {
    count = parse_integer(settings.text("senders"));
  } catch (const ValueError&) {
    settings.fail("senders", "expected a count, or a list of hosts such as [1, 2, 3]");
  }
  if (count < 1 || count > std::ssize(others)) {
    settings.fail("senders", fmt::format("{} is not from 1 to {}, the hosts beside the receiver",
                                         count, others.size()));
  }
  others.resize(count);
  return others;
}

std::unique_ptr<Workload> make(const Settings& settings, Network& network) {
  std::vector<HostId> hosts = hosts_in(settings, "hosts", network);
  const HostId dst = settings.has("dst") ? host_in(settings, "dst", network) : hosts.front();
  std::erase(hosts, dst);
  const bool is_listed = settings.raw("senders").is_list();
  if (is_listed && settings.has("hosts")) {
    settings.fail("hosts", "has no use beside a list of 'senders'; remove one of them");
  }

  const Bytes size = settings.size("size");
  Traffic traffic;
  for (const HostId src :
       is_listed ? listed_senders(settings, network, dst) : counted_senders(settings, hosts)) {
    traffic.flows.push_back({src, dst, size});
  }
  return launch(std::move(traffic), settings, network);
}

const Registration<WorkloadMaker> registration{
    {.category = "workload",
     .kind = "incast",
     .help = "Several hosts each send one flow to the same host, at the same time.",
     .parameters =
         {
             {"senders", Type::any, "auto",
              "A list of hosts, or how many of the first hosts beside dst; auto is all"},
             {"dst", Type::integer, "auto", "The receiver; auto is the first host", "0.."},
             {"size", Type::size, "", "Size of each flow"},
             kHostsParameter,
         }},
    make};

}  // namespace
}  // namespace netweave
