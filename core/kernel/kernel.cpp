#include "core/kernel/kernel.hpp"

#include <algorithm>
#include <utility>

namespace netweave {
namespace {
constexpr std::int64_t kEventsBetweenReturns = 500'000;
// The threads are woken at this many events a window, and sleep again below half of it.
constexpr std::int64_t kLoadForThreads = 512;
}  // namespace

Kernel::Kernel(std::vector<Node*> nodes, const Partition& partition, int threads)
    : nodes_(std::move(nodes)),
      processes_(partition.position.size()),
      window_(std::min(partition.lookahead, ArrivalSorter::kLongestWindow)),
      barrier_(threads) {
  workers_.reserve(threads);
  for (int index = 0; index < threads; ++index) {
    workers_.emplace_back(index, threads, processes_.size(), chunks_);
  }
  for (Worker& worker : workers_) worker.set_world({nodes_, processes_, workers_, window_});

  for (Node* node : nodes_) {
    if (node == nullptr) continue;
    const ProcessId id = partition.process_of[node->id()];
    Process& process = processes_[id];
    process.id = id;
    process.only_node = process.worker == nullptr ? node : nullptr;
    process.home = process.worker =
        &workers_[static_cast<std::size_t>(partition.position[id] * threads)];
    node->join(process);
    node->on_start();
  }
  for (Process& process : processes_) {
    if (process.worker != nullptr) {
      process.worker->note_new_timer(process);
    } else {
      process.is_listed = true;  // so that no window lists it
    }
  }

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
  if (next_time() >= limit_) return true;
  const bool is_alone =
      workers_.size() == 1 || (lets_threads_sleep_ && window_state_.load < kLoadForThreads);
  if (!is_alone) barrier_.arrive_and_wait();
  window_state_ = run_windows(is_alone ? nullptr : &workers_.front());
  for (const Worker& worker : workers_) {
    if (worker.error()) std::rethrow_exception(worker.error());
  }
  return next_time() >= limit_;
}

// Every thread takes the same decisions from the same reports, so one barrier per window is enough.
Kernel::WindowState Kernel::run_windows(Worker* worker) {
  using enum Worker::Sharing;
  const Time limit = limit_;
  auto [parity, load] = window_state_;
  Worker::Report all = combined_report(parity ^ 1U);
  const std::int64_t enough = all.events + kEventsBetweenReturns;
  const bool adapts = lets_threads_sleep_ && workers_.size() > 1;
  while (all.next_time < limit && all.events < enough && !all.failed) {
    const Time end = std::min(all.next_time + window_, limit);
    if (worker != nullptr) {
      worker->run_window(all.next_time, end, parity, load >= kLoadForThreads ? always : if_many);
      barrier_.arrive_and_wait();
    } else {
      for (Worker& each : workers_) each.run_window(all.next_time, end, parity, never);
    }
    const std::int64_t events_before = std::exchange(all, combined_report(parity)).events;
    parity ^= 1U;
    load += (all.events - events_before - load) / 8;
    if (adapts && (worker != nullptr ? 2 * load < kLoadForThreads : load >= kLoadForThreads)) break;
  }
  // Without this barrier, the caller could run on alone and overwrite reports that other threads
  // are still reading.
  if (worker != nullptr) barrier_.arrive_and_wait();
  return {parity, load};
}

Worker::Report Kernel::combined_report(unsigned parity) const {
  Worker::Report all;
  for (const Worker& worker : workers_) {
    const Worker::Report& report = worker.report(parity);
    all = {std::min(all.next_time, report.next_time), all.events + report.events,
           all.failed || report.failed};
  }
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
