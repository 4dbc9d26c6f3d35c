#include "core/system/process.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <string>
#include <string_view>
#include <tuple>

#include "core/system/exit_codes.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace netweave {
namespace {

std::atomic<int> first_signal{0};
std::atomic<const char*> unfinished_file{nullptr};

extern "C" void exit_now(int number) {
  constexpr std::string_view kMessage = "error: interrupted\n";
  if (const char* path = unfinished_file) ::unlink(path);
  std::ignore = ::write(STDERR_FILENO, kMessage.data(), kMessage.size());
  ::_exit(kExitSignalBase + number);
}

extern "C" void record_signal(int number) {
  int none = 0;
  first_signal.compare_exchange_strong(none, number);
}

void handle_termination_signals(void (*handler)(int)) {
  std::signal(SIGINT, handler);
  std::signal(SIGTERM, handler);
  // Under nohup, a closed terminal must not end the command.
  struct sigaction before{};
  ::sigaction(SIGHUP, nullptr, &before);
  if (before.sa_handler != SIG_IGN) std::signal(SIGHUP, handler);
}

}  // namespace

void exit_on_signals() {
  handle_termination_signals(exit_now);
  std::signal(SIGXFSZ, SIG_IGN);
}

SignalsHeld::SignalsHeld() {
  sigset_t held{};
  sigemptyset(&held);
  sigaddset(&held, SIGHUP);
  sigaddset(&held, SIGINT);
  sigaddset(&held, SIGTERM);
  ::pthread_sigmask(SIG_BLOCK, &held, &before_);
}
SignalsHeld::~SignalsHeld() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

RemovedOnSignal::RemovedOnSignal(const char* path) { unfinished_file = path; }
RemovedOnSignal::~RemovedOnSignal() { unfinished_file = nullptr; }

void catch_signals() {
  // A second signal changes nothing, since timeout(1) and batch systems send theirs twice.
  handle_termination_signals(record_signal);
  std::signal(SIGPIPE, SIG_IGN);
}

int caught_signal() { return first_signal; }

void return_freed_memory() {
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}

Bytes peak_resident_bytes() {
  // getrusage would count the memory of the program that started this one.
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  Bytes kibibytes = 0;
  status >> kibibytes;
  return kibibytes * kKiB;
}

}  // namespace netweave
