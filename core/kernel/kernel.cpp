#include "core/kernel/kernel.hpp"

#include <algorithm>
#include <utility>

namespace netweave {
namespace {
constexpr std::int64_t kEventsBetweenReturns = 500'000;
// The threads are woken at this many events a window, and sleep again below half of it.
constexpr std::int64_t kLoadForThreads = 512;

// Bringing two phases to the same time costs a window, so it is done less often.
bool is_time_to_return(std::int64_t events, std::int64_t windows, bool has_phases) {
  constexpr std::int64_t kWindowsOfPhases = 16;
  return events >=
         kEventsBetweenReturns * (has_phases && windows < kWindowsOfPhases ? kWindowsOfPhases : 1);
}

}  // namespace

Kernel::Kernel(std::vector<Node*> nodes, const Partition& partition, int threads)
    : nodes_(std::move(nodes)),
      processes_(partition.position.size()),
      rule_(partition),
      barrier_(threads) {
  workers_.reserve(threads);
  for (int index = 0; index < threads; ++index) {
    workers_.emplace_back(index, threads, processes_.size(), chunks_);
  }

  for (ProcessId id = 0; id < processes_.size(); ++id) {
    processes_[id].id = id;
    processes_[id].home = static_cast<int>(partition.position[id] * threads);
    processes_[id].phase = rule_.phase_of(id);
  }
  for (Node* node : nodes_) {
    if (node != nullptr) node->join(processes_[partition.process_of[node->id()]]);
  }
  for (Worker& worker : workers_)
    worker.set_world({nodes_, processes_, workers_, rule_.usual_length()});
  for (Node* node : nodes_) {
    if (node != nullptr) node->on_start();
  }
  for (const Process& process : processes_) note_new_timer(process.id);

  for (int index = 1; index < threads; ++index) {
    threads_.emplace_back([this, index] {
      for (barrier_.arrive_and_wait(); !is_closing_; barrier_.arrive_and_wait()) {
        run_windows(&workers_[index]);
      }
    });
  }
}

Kernel::~Kernel() {
  is_closing_ = true;
  barrier_.arrive_and_wait();
}

bool Kernel::advance(Time limit) {
  limit_ = limit;
  only_window_.reset();
  if (next_time() < limit_) run_on_threads();
  return next_time() >= limit_;
}

void Kernel::run_window(const Window& window) {
  only_window_ = window;
  run_on_threads();
}

void Kernel::run_on_threads() {
  const bool is_alone =
      workers_.size() == 1 || (lets_threads_sleep_ && window_state_.load < kLoadForThreads);
  if (!is_alone) barrier_.arrive_and_wait();
  window_state_ = run_windows(is_alone ? nullptr : &workers_.front());
  for (const Worker& worker : workers_) {
    if (worker.error()) std::rethrow_exception(worker.error());
  }
}

// Every thread takes the same decisions from the same reports, so one barrier per window is enough.
Kernel::WindowState Kernel::run_windows(Worker* worker) {
  using enum Worker::Sharing;
  Time limit = limit_;
  auto [parity, load, reached] = window_state_;
  Worker::Report all = combined_report(parity ^ 1U);
  const std::int64_t events_at_start = all.events;
  const bool adapts = lets_threads_sleep_ && workers_.size() > 1;
  for (std::int64_t windows = 1;
       (only_window_ ? windows == 1 : all.next_time() < limit) && !all.failed; ++windows) {
    const Window window = only_window_ ? *only_window_ : rule_.window(all.next, limit);
    reached = std::max(reached, window.end);
    if (worker != nullptr) {
      worker->run_window(window, parity, load >= kLoadForThreads ? always : if_many);
      barrier_.arrive_and_wait();
    } else {
      for (Worker& each : workers_) each.run_window(window, parity, never);
    }
    const std::int64_t events_before = std::exchange(all, combined_report(parity)).events;
    parity ^= 1U;
    load += (all.events - events_before - load) / 8;
    const bool is_due =
        is_time_to_return(all.events - events_at_start, windows, rule_.has_phases());
    const bool changes_threads =
        adapts && (worker != nullptr ? 2 * load < kLoadForThreads : load >= kLoadForThreads);
    // The phase that is behind still has to catch up.
    if (is_due || changes_threads) limit = std::min(limit, reached);
  }
  // Without this barrier, the caller could run on alone and overwrite reports that other threads
  // are still reading.
  if (worker != nullptr) barrier_.arrive_and_wait();
  return {parity, load, reached};
}

Worker::Report Kernel::combined_report(unsigned parity) const {
  Worker::Report all;
  for (const Worker& worker : workers_) all.add(worker.report(parity));
  return all;
}

Time Kernel::last_arrival() const {
  Time last = 0;
  for (const Worker& worker : workers_) last = std::max(last, worker.last_arrival());
  return last;
}

void Kernel::for_each_pending(const std::function<void(const Arrival&)>& visit) const {
  for (const Worker& worker : workers_) worker.for_each_mailed(window_state_.parity ^ 1U, visit);
  for (const Process& process : processes_) std::ranges::for_each(process.held, visit);
}

}  // namespace netweave
