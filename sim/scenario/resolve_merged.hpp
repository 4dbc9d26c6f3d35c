#pragma once

#include "core/settings.hpp"

namespace netweave {

// Resolves a scenario whose layers have been merged, after handing each workload and tier what it
// inherits from the top level. Throws an InputError.
Settings resolve_merged(const Config& scenario);

}  // namespace netweave
