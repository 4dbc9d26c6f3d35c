#pragma once

#include "core/config.hpp"

// A resolved scenario spells out every default and all that its presets gave. Were those taken for
// its user's choices, a later `kind` or preset would change nothing.
namespace netweave {

// Whether the scenario is in the form that `check` prints and a result stores, even if edited
// since.
bool is_resolved(const Config& scenario);

// Marks each value that equals its key's default, or a preset's value, as coming from there and not
// from the user.
void restore_authors(Config& scenario);

}  // namespace netweave
