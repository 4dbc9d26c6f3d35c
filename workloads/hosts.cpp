#include "workloads/hosts.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "core/format.hpp"
#include "core/quantity.hpp"

namespace netweave {

HostId parse_host(std::string_view text, const Network& network) {
  const std::int64_t id = parse_integer(text);
  const auto hosts = network.hosts();
  if (std::in_range<HostId>(id) && std::ranges::binary_search(hosts, static_cast<HostId>(id)))
    return static_cast<HostId>(id);
  if (hosts.empty()) throw ValueError("the topology has no hosts");
  const bool has_gaps = hosts.back() - hosts.front() >= hosts.size();
  throw ValueError(fmt::format("there is no host {}; the topology's {} hosts are {} to {}{}", id,
                               hosts.size(), hosts.front(), hosts.back(),
                               has_gaps ? ", with gaps" : ""));
}

HostId host_in(const Settings& settings, std::string_view key, const Network& network) {
  try {
    return parse_host(settings.text(key), network);
  } catch (const ValueError& error) {
    settings.fail(key, error.what());
  }
}

std::vector<HostId> hosts_in(const Settings& settings, std::string_view key,
                             const Network& network) {
  std::vector<HostId> hosts;
  if (settings.has(key)) {
    std::unordered_set<HostId> seen;
    for (const std::string& text : settings.texts(key)) {
      try {
        hosts.push_back(parse_host(text, network));
      } catch (const ValueError& error) {
        settings.fail(key, error.what());
      }
      if (!seen.insert(hosts.back()).second) {
        settings.fail(key, fmt::format("host {} is listed twice", hosts.back()));
      }
    }
  } else {
    hosts.assign(network.hosts().begin(), network.hosts().end());
  }
  if (hosts.empty()) settings.fail(key, "names no host");
  return hosts;
}

}  // namespace netweave
