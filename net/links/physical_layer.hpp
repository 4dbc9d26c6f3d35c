#pragma once

#include <string_view>

#include "core/settings.hpp"
#include "net/topology.hpp"

namespace netweave {

// The parts that add up to a link's delay.
struct DelayParts {
  Time cable = 0;  // along its length, or all of a delay that was stated
  Time serdes = 0;
  Time optics = 0;
  Time fec = 0;
  Time encryption = 0;
};

DelayParts delay_parts(const LinkSpec& spec);
// Returns Medium::automatic if neither the medium nor the length is known.
Medium medium_of(const LinkSpec& spec);
std::string_view name_of(Medium medium);

// Reads a section that has the keys of a link. What it leaves out comes from `base`.
LinkSpec describe_link(const Settings& link, const LinkSpec& base);
// Returns the keys and values from which describe_link() would make this link.
Config link_keys(const LinkSpec& spec);
// Returns `own` followed by the keys of the section "uplink", for a section that describes a link
// and more.
std::vector<Parameter> with_uplink_keys(std::vector<Parameter> own);
// Returns `model` with the rate, cable delay and loss of `plain`, a link from a topology file.
LinkSpec with_makeup_of(const LinkSpec& model, const LinkSpec& plain);

}  // namespace netweave
