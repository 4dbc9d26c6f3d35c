#pragma once

#include <functional>
#include <thread>
#include <vector>

#include "core/kernel/barrier.hpp"
#include "core/kernel/node.hpp"

namespace netweave {

// How the nodes are grouped. None of it changes a result.
struct Partition {
  std::vector<ProcessId> process_of;  // by node
  // By process, in [0, 1). Threads begin with equal ranges, so neighbours should be close.
  std::vector<double> position;
  // Nothing that one process posts to another arrives sooner than this. At least 1.
  Time lookahead = kForever;
};

// Runs processes in windows of one lookahead, within which all their arrivals are known. Only
// processes with work are visited, and windows without any are skipped.
class Kernel {
 public:
  // Starts the nodes, whose ids are their positions. They must outlive the kernel.
  Kernel(std::vector<Node*> nodes, const Partition& partition, int threads,
         const StopRequest* stop_request = nullptr);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel();

  // From now on the other threads sleep while the windows hold too little to pay for meeting.
  void spare_threads() { spares_threads_ = true; }

  // Runs events before `limit` and any requested stop, and returns whether it ran them all: it also
  // returns, between two windows, when enough have run that the caller should report progress.
  // Between calls no other thread touches the nodes.
  bool advance(Time limit);
  // To be called when a timer of the process was set between two calls of advance().
  void notice(ProcessId process) { processes_[process].home->notice(processes_[process]); }

  // No event is earlier; kForever when none is left.
  [[nodiscard]] Time next_time() const { return survey(stride_.parity ^ 1U).next_time; }
  [[nodiscard]] std::int64_t events() const { return survey(stride_.parity ^ 1U).events; }
  [[nodiscard]] Time last_arrival() const;
  // `time` must have been a limit.
  [[nodiscard]] bool has_run_since(ProcessId process, Time time) const {
    return processes_[process].last_window >= time;
  }
  void for_each_pending(const std::function<void(const Arrival&)>& visit) const;

 private:
  // Where the windows have got to.
  struct Stride {
    unsigned parity = 0;
    std::int64_t load = 0;  // a running mean of the events in a window
  };

  [[nodiscard]] Worker::Report survey(unsigned parity) const;
  // Null runs all workers, in turn.
  Stride run_windows(Worker* worker);

  std::vector<Node*> nodes_;
  std::vector<Process> processes_;
  Time window_;
  const StopRequest* stop_request_;
  BlockPool chunks_{sizeof(Worker::Chunk)};
  std::vector<Worker> workers_;
  Barrier barrier_;
  Time limit_ = 0;
  Stride stride_;
  bool spares_threads_ = false;
  bool is_closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace netweave
