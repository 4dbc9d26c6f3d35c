#pragma once

#include <csignal>

#include "core/units.hpp"

// What a command needs to know of the process that it runs in.
namespace netweave {

// From here on SIGHUP, SIGINT and SIGTERM end the process with a message and the code 128 + signal,
// and a file-size limit fails the write.
void exit_on_signals();

// Blocks SIGHUP, SIGINT and SIGTERM for its lifetime, which delays the exit that they cause.
class SignalsHeld {
 public:
  SignalsHeld();
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld();

 private:
  sigset_t before_{};
};

// While this object lives, an exit on a signal removes the file. Only one may exist at a time.
class RemovedOnSignal {
 public:
  // `path` must outlive it.
  explicit RemovedOnSignal(const char* path);
  RemovedOnSignal(const RemovedOnSignal&) = delete;
  RemovedOnSignal& operator=(const RemovedOnSignal&) = delete;
  ~RemovedOnSignal();
};

// From here on SIGHUP, SIGINT and SIGTERM are only recorded for caught_signal(), and a closed pipe
// fails the write instead of ending the process.
void catch_signals();
// Returns the first signal that was caught, or 0.
int caught_signal();

// Gives the system what the allocator holds free, where the C library can.
void return_freed_memory();

// Returns 0 if the system does not report it.
Bytes peak_resident_bytes();

}  // namespace netweave
