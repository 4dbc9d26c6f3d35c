#pragma once

#include <functional>
#include <optional>

#include "app/commands/command.hpp"
#include "core/display/log.hpp"

// The Python package asks the program for all that the program can do already, so that each rule
// exists once. scripts/netweave/requests.py is the other end.
//
// A request or an answer is a count and that many fields, each ended by a null character, since a
// path need not be UTF-8. An answer is `ok` with any values, or `refused` with an InputError's
// text.
//   arguments               gives the names and values of the arguments in turn
//   read PATH...            tells the FileGuard of inputs
//   stage PATH              gives the temporary path of a StagedFile
//   commit TEMPORARY        gives that file its name
//   discard TEMPORARY       removes it, if it is still there
//   claim PATH, reclaim PATH  claim_own_file; the second is for a file that is known as ours
//   write_own PATH TEXT     write_own_file
//   remove_own PATH         removes such a file, unless the user has edited it
//   suggest WORD KNOWN...   gives the end of a message about an unknown word
//   info TEXT, warning TEXT, error TEXT  log
//   progress FRACTION TEXT  shows progress
//   end KIND                says how the work ended, as one of kExitKinds
namespace netweave {

struct PythonOutcome {
  bool has_asked = false;
  std::optional<int> exit_code;  // from `end`
};

// Answers until Python closes the socket. Calls `on_signal` once if a signal is caught meanwhile,
// after which it commits no file.
PythonOutcome answer_requests(int socket, const Arguments& arguments, const Log& log,
                              const std::function<void()>& on_signal);

}  // namespace netweave
