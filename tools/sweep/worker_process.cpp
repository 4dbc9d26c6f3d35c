#include "tools/sweep/worker_process.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <system_error>

// Boost offers vfork only under POSIX versions before 2008, but every Linux has it.
#define BOOST_POSIX_HAS_VFORK 1
// Boost 1.86 moved this interface into v1/. The headers that bring in Boost.Asio are left out,
// since they are slow to compile.
#if __has_include(<boost/process/v1/child.hpp>)
#define BOOST_PROCESS_USE_STD_FS
#include <boost/process/v1/args.hpp>
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/posix.hpp>
namespace boost_process = boost::process::v1;
#else
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/posix.hpp>
namespace boost_process = boost::process;
#endif

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/system/process.hpp"

namespace netweave::sweep {
namespace {

[[noreturn]] void fail_to_start(const std::string& program, const std::error_code& error) {
  const bool is_missing = error.value() == ENOENT;
  throw InputError(fmt::format("no process can be started: {}; {}", error.message(),
                               is_missing ? program + " has gone" : "lower -j"));
}

}  // namespace

struct WorkerProcess::Child {
  boost_process::child process;
};

WorkerProcess::WorkerProcess(std::vector<std::string> command) : child_(std::make_unique<Child>()) {
  const std::string program = command.front();
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail_to_start(program, {errno, std::generic_category()});
  // The child's end keeps its number, since any fixed one may be an input, such as /dev/fd/3.
  ::fcntl(ends[1], F_SETFD, 0);
  command.erase(command.begin());
  command.push_back(std::to_string(ends[1]));

  std::error_code error;
  try {
    const SignalsHeld inherited;
    // Unlike fork, vfork copies no memory and runs no library's fork handlers, which MPI may
    // refuse.
    child_->process =
        boost_process::child(boost_process::exe = program, boost_process::args = command,
                             boost_process::posix::use_vfork);
  } catch (const std::system_error& failure) {
    error = failure.code();
  }
  ::close(ends[1]);
  if (error) {
    ::close(ends[0]);
    fail_to_start(program, error);
  }
  socket_ = ends[0];
}

WorkerProcess::~WorkerProcess() {
  kill();
  ::close(socket_);
}

Bytes WorkerProcess::resident_bytes() const {
  std::ifstream pages(fmt::format("/proc/{}/statm", child_->process.id()));
  Bytes mapped = 0;
  Bytes resident = 0;
  pages >> mapped >> resident;
  return resident * ::sysconf(_SC_PAGESIZE);
}

int WorkerProcess::wait() {
  const std::unique_ptr<Child> child = std::move(child_);
  std::error_code ignored;
  child->process.wait(ignored);
  return child->process.native_exit_code();
}

// Boost 1.74's terminate() does not wait, so the child might still write to its run's folder.
void WorkerProcess::kill() {
  if (has_ended()) return;
  ::kill(child_->process.id(), SIGKILL);
  wait();
}

}  // namespace netweave::sweep
