#pragma once

#include <csignal>

#include "core/units.hpp"

// What a command needs to know of the process that it runs in.
namespace netweave {

// From here on SIGHUP, SIGINT and SIGTERM end the process with a message and the code 128 + signal,
// and a file-size limit fails the write.
void exit_on_signals();

// While it lives, that exit waits.
class SignalsHeld {
 public:
  SignalsHeld();
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld();

 private:
  sigset_t before_{};
};

// While it lives, that exit removes this file. One at a time.
class RemovedOnSignal {
 public:
  // `path` must outlive it.
  explicit RemovedOnSignal(const char* path);
  RemovedOnSignal(const RemovedOnSignal&) = delete;
  RemovedOnSignal& operator=(const RemovedOnSignal&) = delete;
  ~RemovedOnSignal();
};

// From here on those signals only leave a mark, and a closed pipe fails the write in place of
// ending the process.
void catch_signals();
// The first to have come, or 0.
int caught_signal();

// 0 where the system does not tell.
Bytes peak_resident_bytes();

}  // namespace netweave
