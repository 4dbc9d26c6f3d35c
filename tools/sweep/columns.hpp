#pragma once

#include <string>

#include "sim/result/table.hpp"

namespace netweave::sweep {

// The units and meaning of a column that is a dotted key of a run's summary, or the sweep's own.
Label label_of(const std::string& key);

}  // namespace netweave::sweep
