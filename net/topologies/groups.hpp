#pragma once

#include "net/routing/group_routes.hpp"
#include "net/topologies/blueprint.hpp"

namespace netweave {

// What the dragonflies share: the keys of their links, after `own`, and drawing their groups.
std::vector<Parameter> with_group_link_keys(std::vector<Parameter> own);

// The key's value or else `derived`, for a key whose range fits.
std::uint32_t read_count(const Settings& settings, std::string_view key, std::int64_t derived = 0);

// Each gateway has up to `global_ports` global links; those that would not divide equally among the
// other groups are left out. `shape.parallel_links` is read here.
Blueprint draw_groups(const Settings& settings, RouterGroup shape, std::uint32_t global_ports);

}  // namespace netweave
