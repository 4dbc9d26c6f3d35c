#pragma once

#include <string>
#include <vector>

namespace netweave {

// `netweave internal REQUEST`, by which the Python package uses the program's own rules. It is no
// part of the interface. Returns the exit code.
//
// `answer SOCKET` answers the requests of python_requests.hpp, for Python code that no command of
// this program has started.
//
// `sweep-worker SOCKET` is how a sweep starts its worker processes.
int answer_python(const std::vector<std::string>& words);

}  // namespace netweave
