#pragma once

namespace netweave {

// The whole command line, with every model that is linked in. Returns the exit code.
int run_program(int argc, const char* const* argv);

}  // namespace netweave
