#pragma once

#include <string_view>

#include "core/settings.hpp"
#include "net/topology.hpp"

namespace netweave {

// They add up to a link's delay.
struct DelayParts {
  Time cable = 0;  // along its length, or all of a delay that was stated
  Time serdes = 0;
  Time optics = 0;
  Time fec = 0;
  Time encryption = 0;
};

DelayParts delay_parts(const LinkSpec& spec);
// Stays automatic where neither the medium nor the length is known.
Medium medium_of(const LinkSpec& spec);
std::string_view name_of(Medium medium);

// Reads a section that has the keys of a link. What it leaves out comes from `base`.
LinkSpec describe_link(const Settings& link, const LinkSpec& base);
// The keys that describe_link() makes the same link from, with their values.
Config link_keys(const LinkSpec& spec);
// The keys of the section "uplink" after `own`, for a section that describes a link and more.
std::vector<Parameter> with_uplink_keys(std::vector<Parameter> own);
// Completes a link of which a file gave the rate, delay and loss.
LinkSpec with_makeup_of(const LinkSpec& model, const LinkSpec& plain);

}  // namespace netweave
