#include "app/commands/process.hpp"

#include <atomic>
#include <csignal>
#include <fstream>
#include <string>

namespace netweave {
namespace {

std::atomic<int> first_signal{0};

extern "C" void mark_signal(int number) {
  int none = 0;
  first_signal.compare_exchange_strong(none, number);
}

}  // namespace

void catch_signals() {
  // A second signal changes nothing, since timeout(1) and batch systems send theirs twice.
  std::signal(SIGINT, mark_signal);
  std::signal(SIGTERM, mark_signal);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

int caught_signal() { return first_signal; }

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
