#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/units.hpp"

namespace netweave::sweep {

// A child process and a socket to it. SIGHUP, SIGINT and SIGTERM are blocked in the child, so that
// a signal to the whole process group is left to its parent. The destructor kills it.
class WorkerProcess {
 public:
  // Adds the number of the child's socket to `command` as its last word. Throws an InputError.
  explicit WorkerProcess(std::vector<std::string> command);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  [[nodiscard]] int socket() const { return socket_; }
  // Whether wait() or kill() has been called.
  [[nodiscard]] bool has_ended() const { return child_ == nullptr; }
  [[nodiscard]] Bytes resident_bytes() const;

  // Returns the status as waitpid gives it.
  int wait();
  void kill();

 private:
  struct Child;

  std::unique_ptr<Child> child_;
  int socket_ = -1;
};

}  // namespace netweave::sweep
