#pragma once

namespace netweave::sweep {

// The whole life of a worker process, which does the runs that a sweep asks for over `socket`. A
// FileGuard must be alive. It exits the process, or throws if it cannot set up or store a record.
[[noreturn]] void serve_sweep(int socket);

}  // namespace netweave::sweep
