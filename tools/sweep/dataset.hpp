#pragma once

#include "core/display/log.hpp"
#include "tools/sweep/folder.hpp"

namespace netweave::sweep {

// Writes summary.csv, summary.h5 and manifest.json from all plans and records in the folder.
void collect(const Folder& folder, const Log& log);

}  // namespace netweave::sweep
