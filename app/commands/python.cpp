#include "app/commands/python.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <system_error>

#include "app/commands/python_requests.hpp"
#include "app/installation.hpp"
#include "core/format.hpp"
#include "core/system/loaded_files.hpp"
#include "core/system/process.hpp"

namespace netweave {
namespace {

std::string interpreter() {
  if (const char* named = std::getenv("NETWEAVE_PYTHON")) return named;
  const std::string checkouts = shipped_folder("venv");
  return checkouts.empty() ? "python3" : checkouts + "/bin/python3";
}

// The package that came with this program goes first, and the working directory is not searched.
constexpr const char* kStart = R"(import importlib.util, sys
sys.path = [folder for folder in (sys.argv[1], *sys.path) if folder]
if sys.version_info >= (3, 10) and importlib.util.find_spec("netweave"):
    from netweave.cli import serve
    serve(int(sys.argv[2])))";

// Python gets the other end of `socket`.
class PythonProcess {
 public:
  explicit PythonProcess(const std::string& command) {
    std::array ends{-1, -1};
    if (::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0)
      throw std::system_error(errno, std::generic_category(), "socketpair");
    socket_ = ends[0];
    ::fcntl(socket_, F_SETFD, FD_CLOEXEC);
    ::setenv("NETWEAVE", program_path().c_str(), 1);
    std::signal(SIGCHLD, SIG_DFL);  // a caller that ignores it would hide the exit status
    std::array<std::string, 5> line{interpreter(), "-c", kStart, shipped_folder("python"),
                                    std::to_string(ends[1])};
    std::array<char*, line.size() + 1> words{};
    std::ranges::transform(line, words.begin(), [](std::string& word) { return word.data(); });
    const int error = ::posix_spawnp(&process_, words[0], nullptr, nullptr, words.data(), environ);
    ::close(ends[1]);
    if (error == 0) return;
    ::close(socket_);
    throw InputError(
        fmt::format("this 'netweave {}' needs Python, and {} cannot be started: {}; install it, or "
                    "set NETWEAVE_PYTHON to its path",
                    command, line[0], std::generic_category().message(error)));
  }
  PythonProcess(const PythonProcess&) = delete;
  PythonProcess& operator=(const PythonProcess&) = delete;
  ~PythonProcess() { ::close(socket_); }

  [[nodiscard]] int socket() const { return socket_; }
  void terminate() const { ::kill(process_, SIGTERM); }

  // Returns the signal that ended it, or 0.
  [[nodiscard]] int wait() const {
    int status = 0;
    ::waitpid(process_, &status, 0);
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  }

 private:
  pid_t process_ = -1;
  int socket_ = -1;
};

}  // namespace

int run_python(const PythonTask& task, Arguments arguments, const Log& log) {
  arguments.options["command"] = {task.command};
  arguments.options["module"] = {task.module};
  arguments.options["extra"] = task.extras;
  std::cout.flush();
  catch_signals();
  const PythonProcess python(task.command);
  const PythonOutcome outcome =
      answer_requests(python.socket(), arguments, log, [&] { python.terminate(); });
  const int ending = python.wait();
  const int signal = caught_signal() != 0 ? caught_signal() : ending;
  if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP) {
    log.error("interrupted");
    return kExitSignalBase + signal;
  }
  if (outcome.exit_code) return *outcome.exit_code;
  if (outcome.has_asked || signal != 0) {
    log.error(fmt::format("Python ended before its work was done: {}",
                          signal != 0 ? ::strsignal(signal) : "see its message above"));
    return kExitInternalError;
  }
  throw InputError(
      "this needs Python 3.10 or later with the package netweave; set NETWEAVE_PYTHON to such a "
      "one in place of " +
      interpreter());
}

}  // namespace netweave
