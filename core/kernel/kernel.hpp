#pragma once

#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "core/kernel/barrier.hpp"
#include "core/kernel/node.hpp"
#include "core/kernel/worker.hpp"

namespace netweave {

// Runs processes in windows, within which all their arrivals are known. Only
// processes with work are visited, and windows without any are skipped.
class Kernel {
 public:
  // Starts the nodes, whose ids are their positions. They must outlive the kernel. A null
  // stands for a node to which nothing is ever sent.
  Kernel(std::vector<Node*> nodes, const Partition& partition, int threads);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel();

  // Lets the other threads sleep while the windows hold too few events to pay for the barrier.
  void let_threads_sleep() { lets_threads_sleep_ = true; }

  // Runs events before `limit`, and returns whether it ran them all: it also
  // returns, between two windows, when enough have run that the caller should report progress.
  // Between calls all processes have reached the same time, and no other thread touches the nodes.
  bool advance(Time limit);
  // Runs one window, which rule() has chosen from the next_times() of several kernels.
  void run_window(const Window& window);
  [[nodiscard]] const WindowRule& rule() const { return rule_; }
  // To be called when a timer of the process was set between two calls of advance().
  void note_new_timer(ProcessId process) {
    workers_[processes_[process].home].note_new_timer(processes_[process]);
  }

  // A process without nodes is an outlet to another MPI rank. It never runs, and what was posted to
  // it waits for this call. Both functions are for the time between two calls of advance().
  void empty_outlet(ProcessId outlet, const std::function<void(std::span<Arrival>)>& take) {
    workers_[processes_[outlet].home].remove_mail(window_state_.parity ^ 1U, outlet, take);
  }
  // The arrival must not be before the last limit.
  void add_arrival(ProcessId process, const Arrival& arrival) {
    workers_[processes_[process].home].add_mail(window_state_.parity ^ 1U, process, arrival);
  }

  // Returns a lower bound on the time of the next event, or kForever when none is left.
  [[nodiscard]] Time next_time() const {
    return combined_report(window_state_.parity ^ 1U).next_time();
  }
  [[nodiscard]] PhaseTimes next_times() const {
    return combined_report(window_state_.parity ^ 1U).next;
  }
  [[nodiscard]] std::int64_t events() const {
    return combined_report(window_state_.parity ^ 1U).events;
  }
  [[nodiscard]] Time last_arrival() const;
  // `time` must have been the limit of an earlier advance().
  [[nodiscard]] bool has_run_since(ProcessId process, Time time) const {
    return processes_[process].last_window >= time;
  }
  void for_each_pending(const std::function<void(const Arrival&)>& visit) const;

 private:
  // The state that carries over from one window to the next.
  struct WindowState {
    unsigned parity = 0;
    std::int64_t load = 0;  // a running mean of the events in a window
    Time reached = 0;       // the latest end of a window
  };

  [[nodiscard]] Worker::Report combined_report(unsigned parity) const;
  void run_on_threads();
  // Runs windows on `worker`, or on all workers in turn if it is null.
  WindowState run_windows(Worker* worker);

  std::vector<Node*> nodes_;
  std::vector<Process> processes_;
  WindowRule rule_;
  BlockPool chunks_{sizeof(MailChunk)};
  std::vector<Worker> workers_;
  Barrier barrier_;
  Time limit_ = 0;
  std::optional<Window> only_window_;
  WindowState window_state_;
  bool lets_threads_sleep_ = false;
  bool is_closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace netweave
