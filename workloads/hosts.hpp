#pragma once

#include <string_view>
#include <vector>

#include "core/messaging.hpp"
#include "core/settings.hpp"

namespace netweave {

inline constexpr Parameter kHostsParameter{
    "hosts", Type::integer, "auto", "The hosts that take part, in order; auto is all", "0..", true};

// Throws a ValueError unless `text` is the number of one of the network's hosts.
HostId parse_host(std::string_view text, const Network& network);
// The key's single host.
HostId host_in(const Settings& settings, std::string_view key, const Network& network);
// The key's list of distinct hosts or, where it has no value, all hosts. Never empty.
std::vector<HostId> hosts_in(const Settings& settings, std::string_view key,
                             const Network& network);

}  // namespace netweave
