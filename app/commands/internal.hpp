#pragma once

#include <string>
#include <vector>

namespace netweave {

// `netweave internal REQUEST`, by which the Python package uses the program's own rules. It is no
// part of the interface. Returns the exit code.
//
// `cores` prints how many are usable. `guard` reads records from the standard input, each a verb, a
// space, its text and a null character, and carries them out in order:
//   read PATH         the command has read this file
//   write PATH        refuse unless it may write this one, which the user named
//   claim PATH        claim_own_file
//   reclaim PATH      the same for a file that is known as ours
//   result PATH       the same for a name that any result file may give up
//   keep PATH         keep_if_edited
//   list SHA256 PATH  list_as_own
//
// `sweep-worker SOCKET` is how a sweep starts its worker processes.
int answer_python(const std::vector<std::string>& words);

}  // namespace netweave
