#include "tools/sweep/runner.hpp"

#include <malloc.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <list>
#include <numeric>

#include "core/display/readable.hpp"
#include "core/format.hpp"
#include "core/io/file_hash.hpp"
#include "core/system/process.hpp"
#include "sim/pipeline.hpp"

namespace netweave::sweep {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr int kMillisecondsBetweenLooks = 20;
// A process whose run made it grow by more ends, so that no later run is charged for that memory.
// Half of this is the libraries' code.
constexpr Bytes kMostGrowthToKeep = 24 * kMiB;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

Record failure(std::string_view status, std::string cause, Clock::time_point start,
               double limit = 0) {
  return {.status = std::string(status),
          .summary = {{{"wall_s", seconds_since(start)}}},
          .diagnosis = {std::move(cause)},
          .limit = limit};
}

Record over_memory(Bytes limit, Clock::time_point start) {
  const auto bytes = static_cast<double>(limit);
  return failure(kOutOfMemory, "it needed more than the limit of " + readable_size(bytes), start,
                 bytes);
}

// The record goes first, so that every file in runs/ is a finished run. False beyond the memory
// limit.
bool simulate(const SweepContext& context, const PlannedRun& run, Clock::time_point start) {
  std::vector<ScenarioChange> changes = changes_of(context.design.points.at(run.point->index));
  changes.push_back({"seed", Config::scalar(std::to_string(run.seed()))});
  const Settings scenario = context.source.resolve(changes);
  RunPipeline pipeline(scenario, start);
  if (point_id(scenario, context.model, context.hashes) != run.point->id) {
    throw InputError("an input has changed since the sweep began; start the sweep again");
  }
  const Folder& folder = context.folder;
  auto [results, summary, misses, result_path, write_error] =
      pipeline.run({context.threads, folder.work_path(run.id()) + "/result.h5"});
  if (write_error) throw InputError(*write_error);
  const std::string& written = *result_path;
  const Bytes peak = peak_resident_bytes();
  if (context.limits.memory > 0 && peak > context.limits.memory) {
    folder.store(run.id(), over_memory(context.limits.memory, start));
    return false;
  }
  Record record{.status = std::string(name_of(results.status)),
                .summary = std::move(summary),
                .diagnosis = results.diagnosis,
                .warnings = scenario.findings().warnings,
                .sha256 = sha256_of_file(written),
                .bytes = static_cast<std::int64_t>(fs::file_size(written))};
  record.warnings.insert(record.warnings.end(), results.warnings.begin(), results.warnings.end());
  record.expect_misses = std::move(misses);
  folder.store(run.id(), record);
  fs::rename(written, folder.result_path(run.id()));
  return true;
}

Bytes resident_bytes(pid_t process) {
  std::ifstream pages(fmt::format("/proc/{}/statm", process));
  Bytes mapped = 0;
  Bytes resident = 0;
  pages >> mapped >> resident;
  return resident * ::sysconf(_SC_PAGESIZE);
}

// Whether the process is fit for another run.
bool attempt(const SweepContext& context, const PlannedRun& run) {
  const auto start = Clock::now();
  try {
    return simulate(context, run, start);
  } catch (const std::bad_alloc&) {
    context.folder.store(run.id(), failure(kOutOfMemory, "no memory was left", start));
  } catch (const std::exception& error) {
    context.folder.store(run.id(), failure(kError, error.what(), start));
  }
  return false;
}

// In the forked process, which must never return into the sweep. It is sent the places of runs, and
// answers each with a byte or, once the run's record is written, by ending with code 0.
[[noreturn]] void serve(const SweepContext& context, const std::vector<PlannedRun>& runs,
                        int socket) {
  try {
    const Bytes most = resident_bytes(::getpid()) + kMostGrowthToKeep;
    for (std::size_t place = 0; ::recv(socket, &place, sizeof place, 0) > 0;) {
      if (!attempt(context, runs.at(place)) || peak_resident_bytes() > most) break;
      ::send(socket, "", 1, 0);
    }
  } catch (...) {
    ::_exit(1);
  }
  ::_exit(0);
}

// A process that does runs, apart from the sweep's own so that it can crash or be killed. It is
// forked without exec and kept between small runs, which cost less than starting the program.
class Hand {
 public:
  Hand(const SweepContext& context, const std::vector<PlannedRun>& runs) {
    const pid_t parent = ::getpid();
    std::array ends{-1, -1};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) == 0) process_ = ::fork();
    if (process_ < 0) {
      throw InputError(
          fmt::format("no process can be started: {}; lower -j", std::strerror(errno)));
    }
    if (process_ == 0) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (::getppid() != parent) ::_exit(1);
      serve(context, runs, ends[1]);
    }
    ::close(ends[1]);
    socket_ = ends[0];
  }
  Hand(const Hand&) = delete;
  Hand& operator=(const Hand&) = delete;
  ~Hand() {
    stop();
    ::close(socket_);
  }

  [[nodiscard]] pid_t process() const { return process_; }
  [[nodiscard]] int socket() const { return socket_; }

  // Returns the status that waitpid gives.
  int wait() {
    int status = 0;
    ::waitpid(std::exchange(process_, -1), &status, 0);
    return status;
  }

  void stop() {
    if (process_ < 0) return;
    ::kill(process_, SIGKILL);
    wait();
  }

  std::optional<std::size_t> place;  // of its run
  Clock::time_point start;

 private:
  pid_t process_ = -1;
  int socket_ = -1;
};

class Pool {
 public:
  Pool(const SweepContext& context, const std::vector<PlannedRun>& runs)
      : context_(context), folder_(context.folder), runs_(runs), waiting_(runs.size()) {
    std::iota(waiting_.begin(), waiting_.end(), std::size_t{0});
    std::signal(SIGCHLD, SIG_DFL);
    ::malloc_trim(0);  // what the runs inherit counts as their memory
  }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  ~Pool() {
    for (Hand& hand : hands_) {
      hand.stop();
      if (hand.place) release(hand);
    }
  }

  std::size_t drain(ProgressMeter& meter) {
    const std::size_t total = runs_.size();
    while (caught_signal() == 0) {
      fill();
      const std::size_t ended = total - waiting_.size() - busy_;
      if (ended == total) break;
      meter.update(static_cast<double>(ended) / static_cast<double>(total),
                   [&] { return fmt::format("{} of {} runs", ended, total); });
      std::vector<pollfd> sockets;
      sockets.reserve(hands_.size());
      for (const Hand& hand : hands_) sockets.push_back({hand.socket(), POLLIN, 0});
      ::poll(sockets.data(), sockets.size(), kMillisecondsBetweenLooks);
      const pollfd* socket = sockets.data();
      for (Hand& hand : hands_) look_at(hand, (socket++)->revents != 0);
      hands_.remove_if([](const Hand& hand) { return hand.process() < 0; });
    }
    return done_;
  }

 private:
  // A run that another process holds goes to the back, and is looked at again.
  void fill() {
    for (std::size_t left = waiting_.size(); left > 0 && busy_ < context_.jobs; --left) {
      const std::size_t place = waiting_.front();
      const std::string& id = runs_[place].id();
      waiting_.pop_front();
      if (!folder_.try_lock(id)) {
        waiting_.push_back(place);
      } else if (context_.limits.calls_for_a_run(folder_.record(id))) {
        start(place);
      } else {
        folder_.unlock(id);
      }
    }
  }

  void start(std::size_t place) {
    const std::string work = folder_.work_path(runs_[place].id());
    std::error_code error;
    fs::create_directories(work, error);
    if (error) throw InputError(Location::in(work), "cannot be written: " + error.message());
    const auto idle = std::ranges::find_if(hands_, [](const Hand& hand) { return !hand.place; });
    Hand& hand = idle != hands_.end() ? *idle : hands_.emplace_back(context_, runs_);
    hand.place = place;
    hand.start = Clock::now();
    ++busy_;
    ::send(hand.socket(), &place, sizeof place, MSG_NOSIGNAL);
  }

  void release(Hand& hand) {
    const std::string& id = runs_[*hand.place].id();
    std::error_code ignored;
    fs::remove_all(folder_.work_path(id), ignored);
    folder_.unlock(id);
    hand.place.reset();
    --busy_;
  }

  [[nodiscard]] std::optional<Record> limit_met_by(const Hand& hand) const {
    const auto [seconds, memory] = context_.limits;
    if (seconds > 0 && seconds_since(hand.start) > seconds) {
      return failure(kTimeout,
                     "it took longer than the limit of " + readable_time(seconds * kSecond),
                     hand.start, seconds);
    }
    if (memory > 0 && resident_bytes(hand.process()) > memory)
      return over_memory(memory, hand.start);
    return std::nullopt;
  }

  void look_at(Hand& hand, bool has_news) {
    std::optional<Record> fault;
    if (!has_news) {
      if (hand.place) fault = limit_met_by(hand);
      if (!fault) return;
      hand.stop();
    } else if (char byte = 0; ::recv(hand.socket(), &byte, 1, 0) <= 0) {
      if (const int status = hand.wait(); WIFSIGNALED(status)) {
        fault = failure(kError, fmt::format("its process ended: {}", ::strsignal(WTERMSIG(status))),
                        hand.start);
      } else if (status != 0) {
        fault = failure(kError, "its record could not be written", hand.start);
      }
    }
    if (!hand.place) return;
    const std::string& id = runs_[*hand.place].id();
    if (fault && folder_.record(id).sha256.empty()) folder_.store(id, *fault);
    release(hand);
    ++done_;
  }

  const SweepContext& context_;
  const Folder& folder_;
  const std::vector<PlannedRun>& runs_;
  std::deque<std::size_t> waiting_;
  std::list<Hand> hands_;
  int busy_ = 0;
  std::size_t done_ = 0;
};

}  // namespace

bool RunLimits::calls_for_a_run(const Record& record) const {
  if (!record.sha256.empty()) return false;
  const double now = record.status == kTimeout ? seconds : static_cast<double>(memory);
  return now == 0 || now > record.limit;
}

std::size_t run_missing(const SweepContext& context, const std::vector<PlannedRun>& runs,
                        ProgressMeter& meter) {
  std::vector<PlannedRun> missing;
  for (const PlannedRun& run : runs) {
    if (context.limits.calls_for_a_run(context.folder.record(run.id()))) missing.push_back(run);
  }
  // All points once before any twice: the time left is then well judged, and a sweep that is cut
  // short covers its whole space.
  std::ranges::stable_sort(missing, {}, &PlannedRun::repeat);
  return Pool(context, missing).drain(meter);
}

}  // namespace netweave::sweep
