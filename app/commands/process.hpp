#pragma once

#include "core/units.hpp"

// What a command needs to know of the process that it runs in.
namespace netweave {

// From here on SIGINT and SIGTERM only leave a mark, and a closed pipe or a file-size limit fails
// the write in place of ending the process.
void catch_signals();
// The first to have come, or 0.
int caught_signal();

// 0 where the system does not tell.
Bytes peak_resident_bytes();

}  // namespace netweave
