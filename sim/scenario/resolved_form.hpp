#pragma once

#include "core/config.hpp"

// A resolved scenario spells out every default and all that its presets gave. Were those taken for
// its user's choices, a later `kind` or preset would change nothing.
namespace netweave {

// Whether it is what `check` prints and a result stores, though it may have been edited since.
bool is_resolved(const Config& scenario);

// Credits each value that is its key's default, or that a preset gives the key, to that author.
void restore_authors(Config& scenario);

}  // namespace netweave
