#include "core/kernel/kernel.hpp"

#include <algorithm>

namespace netweave {
namespace {
constexpr std::int64_t kEventsBetweenReturns = 500'000;
}  // namespace

Kernel::Kernel(std::vector<Node*> nodes, const Partition& partition, int threads, const Bell* bell)
    : nodes_(std::move(nodes)),
      processes_(partition.position.size()),
      window_(std::min(partition.lookahead, ArrivalSorter::kLongestWindow)),
      bell_(bell),
      barrier_(threads) {
  workers_.reserve(threads);
  for (int index = 0; index < threads; ++index) {
    workers_.emplace_back(index, threads, processes_.size(), chunks_);
  }
  for (Worker& worker : workers_) worker.set_world({nodes_, processes_, workers_, window_, bell_});

  for (Node* node : nodes_) {
    const ProcessId id = partition.process_of[node->id()];
    Process& process = processes_[id];
    process.id = id;
    process.only_node = process.worker == nullptr ? node : nullptr;
    process.home = process.worker =
        &workers_[static_cast<std::size_t>(partition.position[id] * threads)];
    node->join(process);
    node->on_start();
  }
  for (Process& process : processes_) process.worker->notice(process);

  for (int index = 1; index < threads; ++index) {
    threads_.emplace_back([this, index] {
      for (barrier_.arrive_and_wait(); !is_closing_; barrier_.arrive_and_wait()) {
        run_windows(workers_[index]);
      }
    });
  }
}

Kernel::~Kernel() {
  is_closing_ = true;
  barrier_.arrive_and_wait();
}

bool Kernel::advance(Time limit) {
  const auto end = [&] { return bell_ != nullptr ? std::min(limit, bell_->due()) : limit; };
  limit_ = end();
  if (next_time() >= limit_) return true;
  barrier_.arrive_and_wait();
  parity_ = run_windows(workers_.front());
  for (const Worker& worker : workers_) {
    if (worker.error()) std::rethrow_exception(worker.error());
  }
  return next_time() >= end();
}

// Every thread takes the same decisions from the same reports, so one meeting a window is enough.
// The first window always runs, which keeps the caller from changing limit_ before all have read
// it.
unsigned Kernel::run_windows(Worker& worker) {
  Time limit = limit_;
  unsigned parity = parity_;
  Worker::Report all = survey(parity ^ 1U);
  const std::int64_t enough = all.events + kEventsBetweenReturns;
  while (all.next_time < limit && all.events < enough && !all.failed) {
    worker.run_window(all.next_time, std::min(all.next_time + window_, limit), parity);
    barrier_.arrive_and_wait();
    all = survey(parity);
    limit = std::min(limit, all.bell);
    parity ^= 1U;
  }
  return parity;
}

Worker::Report Kernel::survey(unsigned parity) const {
  Worker::Report all;
  for (const Worker& worker : workers_) {
    const Worker::Report& report = worker.report(parity);
    all = {std::min(all.next_time, report.next_time), all.events + report.events,
           all.failed || report.failed, std::min(all.bell, report.bell)};
  }
  return all;
}

Time Kernel::last_arrival() const {
  Time last = 0;
  for (const Worker& worker : workers_) last = std::max(last, worker.last_arrival());
  return last;
}

void Kernel::for_each_pending(const std::function<void(const Arrival&)>& visit) const {
  for (const Worker& worker : workers_) worker.for_each_mailed(parity_ ^ 1U, visit);
  for (const Process& process : processes_) std::ranges::for_each(process.held, visit);
}

}  // namespace netweave
