#include "core/kernel/worker.hpp"

#include <algorithm>
#include <atomic>
#include <functional>

#include "core/kernel/node.hpp"
#include "core/kernel/spin.hpp"

namespace netweave {
namespace {

// A worker's processes are taken in about this many batches.
constexpr std::int64_t kBatches = 64;
constexpr int kSpinsForWork = 100;
// Up to so many windows, mailing an early arrival again in each is cheaper than a heap.
constexpr Time kWindowsInMail = 8;

struct Later {
  bool operator()(const Arrival& one, const Arrival& other) const { return one.time > other.time; }
};

void hold(Process& process, const Arrival& arrival) {
  process.held.push_back(arrival);
  std::ranges::push_heap(process.held, Later{});
}

Arrival release(Process& process) {
  std::ranges::pop_heap(process.held, Later{});
  const Arrival arrival = process.held.back();
  process.held.pop_back();
  return arrival;
}

Time next_held(const Process& process) {
  return process.held.empty() ? kForever : process.held.front().time;
}

void prefetch_chunk(const Worker::Chunk* chunk, std::uint32_t first) {
  __builtin_prefetch(chunk);
  for (const Arrival& arrival : std::span(chunk->arrivals).subspan(first)) {
    __builtin_prefetch(&arrival, 1);
  }
}

}  // namespace

Worker::Worker(int index, int worker_count, std::size_t process_count, BlockPool& chunks)
    : index_(index), chunks_(chunks) {
  for (auto& outboxes : outboxes_) outboxes.resize(process_count);
  for (auto& recipients : recipients_) recipients.resize(worker_count);
}

void Worker::note_new_timer(Process& process) {
  for (Worker& worker : world_.workers) {
    for (auto& outboxes : worker.outboxes_) outboxes[process.id].owner = index_;
  }
  reschedule(process);
  for (Report& report : reports_) {
    report.next_time = std::min(report.next_time, process.timers.next_time());
  }
}

void Worker::announce(ProcessId process, std::uint32_t home) {
  std::vector<ProcessId>& ids = recipients_[parity_][home].ids;
  if (ids.empty())
    std::atomic_ref(world_.workers[home].has_recipients_[parity_])
        .store(true, std::memory_order_relaxed);
  ids.push_back(process);
}

void Worker::extend(ProcessId to) {
  Outbox& outbox = writing_[to];
  if (outbox.chunk == nullptr) announce(to, outbox.owner);
  const BlockPool::Handle handle = chunks_.take();
  auto* chunk = new (chunks_.at(handle)) Chunk;
  chunk->older = outbox.chunk;
  chunk->handle = handle;
  outbox.chunk = chunk;
  outbox.free = Chunk::kCapacity;
}

// The oldest goes first, so that mail which is added again in this order sorts as quickly.
void Worker::remove_mail(ProcessId to, const std::function<void(std::span<Arrival>)>& take) {
  for (const unsigned parity : {parity_ ^ 1U, parity_}) {
    Outbox& outbox = outboxes_[parity][to];
    const Chunk* const newest = outbox.chunk;
    Chunk* oldest = nullptr;
    while (outbox.chunk != nullptr) {
      Chunk* chunk = outbox.chunk;
      outbox.chunk = std::exchange(chunk->older, oldest);
      oldest = chunk;
    }
    for (Chunk* chunk = oldest; chunk != nullptr; chunk = chunk->older) {
      const auto arrivals = std::span(chunk->arrivals).subspan(chunk == newest ? outbox.free : 0);
      std::ranges::reverse(arrivals);
      take(arrivals);
      spent_chunks_.push_back(chunk->handle);
    }
    outbox.free = 0;
  }
  for (const BlockPool::Handle handle : spent_chunks_) chunks_.give(handle);
  spent_chunks_.clear();
}

void Worker::add_mail(unsigned parity, ProcessId to, const Arrival& arrival) {
  parity_ = parity;
  writing_ = outboxes_[parity].data();
  mail(to, arrival.time) = arrival;
  reports_[parity].next_time = std::min(reports_[parity].next_time, arrival.time);
}

void Worker::run_window(Time start, Time end, unsigned parity, Sharing sharing) {
  start_ = start;
  end_ = end;
  parity_ = parity;
  writing_ = outboxes_[parity].data();
  next_time_ = kForever;
  try {
    list_due_processes();
    running_.swap(listed_);
    listed_.clear();
    sharing == Sharing::never ? run(running_) : share_processes(sharing);
  } catch (...) {
    error_ = std::current_exception();
  }
  if (!sleepers_.empty()) next_time_ = std::min(next_time_, sleepers_.front().first);
  reports_[parity] = {next_time_, events_, error_ != nullptr};
}

// A worker that has run its own processes helps the others, so that a slow core delays nobody.
void Worker::share_processes(Sharing sharing) {
  const bool offers = sharing == Sharing::always || std::ssize(running_) >= kBatches;
  if (offers) {
    taken_by_others_ = 0;
    std::atomic_ref(untaken_).store(std::ssize(running_), std::memory_order_release);
    std::atomic_ref(offered_).store(start_, std::memory_order_release);
  } else {
    run(running_);
  }
  for (std::size_t next = 0; next < world_.workers.size(); ++next) {
    Worker& home = world_.workers[(index_ + next) % world_.workers.size()];
    // A worker without processes of its own gets here before the others have listed theirs.
    if (sharing == Sharing::always) {
      spin_until(kSpinsForWork, [&] {
        return std::atomic_ref(home.offered_).load(std::memory_order_acquire) == start_;
      });
    }
    run_share_of(home);
  }
}

// Processes that another worker ran are listed last, and helpers take from the back, so they mostly
// stay in that core's cache.
void Worker::run_share_of(Worker& home) {
  const std::atomic_ref untaken(home.untaken_);
  for (std::int64_t taken = 0; untaken.load(std::memory_order_acquire) > 0;) {
    const std::span<Process* const> all = home.running_;
    const std::int64_t batch = std::max<std::int64_t>(1, std::ssize(all) / kBatches);
    const std::int64_t count = std::min(batch, untaken.fetch_sub(batch, std::memory_order_relaxed));
    if (count <= 0) return;
    if (&home == this) {
      run(all.subspan(taken, count));
      taken += count;
    } else {
      const std::int64_t behind =
          std::atomic_ref(home.taken_by_others_).fetch_add(count, std::memory_order_relaxed);
      run(all.last(behind + count).first(count));
    }
  }
}

void Worker::run(std::span<Process* const> processes) {
  for (std::size_t turn = 0; turn < processes.size(); ++turn) {
    if (turn + 2 < processes.size()) {
      __builtin_prefetch(processes[turn + 2]);
      __builtin_prefetch(&processes[turn + 2]->held);
    }
    turn + 1 < processes.size() ? prefetch(*processes[turn + 1]) : prefetched_.clear();
    Process& process = *processes[turn];
    process.is_listed = false;
    process.worker = this;
    process.last_window = start_;
    process.only_node != nullptr ? run_single(process) : run_group(process);
    for (const BlockPool::Handle handle : spent_chunks_) chunks_.give(handle);
    spent_chunks_.clear();
    process.home == this ? reschedule(process) : hand_back(process);
  }
}

void Worker::hand_back(const Process& process) {
  const Time next = std::min(process.timers.next_time(), next_held(process));
  if (next == kForever) return;
  announce(process.id, process.home->index_);
  next_time_ = std::min(next_time_, next);
}

void Worker::list(Process& process) {
  if (!std::exchange(process.is_listed, true)) listed_.push_back(&process);
}

void Worker::list_due_processes() {
  if (std::exchange(has_recipients_[parity_ ^ 1U], false)) {
    for (Worker& sender : world_.workers) {
      std::vector<ProcessId>& recipients = sender.recipients_[parity_ ^ 1U][index_].ids;
      for (const ProcessId id : recipients) list(world_.processes[id]);
      recipients.clear();
    }
  }
  while (!sleepers_.empty() && sleepers_.front().first < end_) {
    std::ranges::pop_heap(sleepers_, std::greater{});
    const auto [time, id] = sleepers_.back();
    sleepers_.pop_back();
    if (Process& process = world_.processes[id]; process.wake == time) {
      process.wake = kForever;
      list(process);
    }
  }
}

void Worker::reschedule(Process& process) {
  const Time next = std::min(process.timers.next_time(), next_held(process));
  if (next < end_ + world_.window) {
    list(process);
    next_time_ = std::min(next_time_, next);
  } else if (next < process.wake) {
    process.wake = next;
    sleepers_.emplace_back(next, process.id);
    std::ranges::push_heap(sleepers_, std::greater{});
  }
}

void Worker::prefetch(const Process& process) {
  prefetched_.clear();
  __builtin_prefetch(process.only_node);
  for (const Worker& sender : world_.workers) {
    const Outbox& outbox = sender.outboxes_[parity_ ^ 1U][process.id];
    if (outbox.chunk == nullptr) continue;
    prefetch_chunk(outbox.chunk, outbox.free);
    prefetched_.push_back(outbox.chunk);
  }
}

// Prefetches one chunk at a time, so that the fetches overlap with the current process's work.
void Worker::prefetch_more() {
  if (prefetched_.empty()) return;
  prefetched_.back() = prefetched_.back()->older;
  prefetched_.back() != nullptr ? prefetch_chunk(prefetched_.back(), 0) : prefetched_.pop_back();
}

template <class Take>
void Worker::take_mail(const Process& process, Take take) {
  for (Worker& sender : world_.workers) {
    Outbox& outbox = sender.outboxes_[parity_ ^ 1U][process.id];
    if (outbox.chunk == nullptr) continue;
    std::uint32_t first = std::exchange(outbox.free, 0);
    for (Chunk* chunk = std::exchange(outbox.chunk, nullptr); chunk != nullptr;
         chunk = chunk->older, first = 0) {
      if (chunk->older != nullptr) prefetch_chunk(chunk->older, 0);
      take(std::span(chunk->arrivals).subspan(first));
      spent_chunks_.push_back(chunk->handle);
    }
  }
}

inline void Worker::defer(Process& process, const Arrival& arrival) {
  if (arrival.time < end_ + (kWindowsInMail * world_.window)) {
    mail(process.id, arrival.time) = arrival;
  } else {
    hold(process, arrival);
  }
}

std::span<const std::uint64_t> Worker::sort_arrivals(Process& process) {
  sorter_.begin(start_, end_);
  take_mail(process, [&](std::span<Arrival> arrivals) {
    sorter_.reserve(arrivals.size());
    for (Arrival& arrival : arrivals) {
      arrival.time < end_ ? sorter_.add(arrival) : defer(process, arrival);
    }
  });
  released_.clear();
  while (next_held(process) < end_) released_.push_back(release(process));
  sorter_.reserve(released_.size());
  for (Arrival& arrival : released_) sorter_.add(arrival);
  return sorter_.sort();
}

void Worker::run_single(Process& process) {
  Node& node = *process.only_node;
  TimerQueue& timers = process.timers;
  std::int64_t events = 0;
  const auto run_timers_before = [&](Time limit) {
    for (; timers.next_time() < limit; ++events) {
      const Timer timer = timers.pop();
      node.on_timer(timer.time, timer.kind, timer.index);
    }
  };
  const std::span<const std::uint64_t> keys = sort_arrivals(process);
  if (keys.size() > Chunk::kCapacity) node.prefetch_state(keys.size());
  for (std::size_t left = keys.size(); left-- > 0;) {
    if (left % (Chunk::kCapacity / 2) == 1) prefetch_more();
    Arrival& arrival = sorter_.at(keys[left]);
    if (left >= 4) __builtin_prefetch(&sorter_.at(keys[left - 4]), 1);
    run_timers_before(arrival.time + 1);
    node.on_arrival(arrival);
  }
  run_timers_before(end_);
  if (!keys.empty()) last_arrival_ = std::max(last_arrival_, sorter_.at(keys.front()).time);
  events_ += events + std::ssize(keys);
}

void Worker::run_group(Process& process) {
  std::span<const std::uint64_t> keys = sort_arrivals(process);
  for (;; ++events_) {
    const bool is_local =
        !local_heap_.empty() && (keys.empty() || local_heap_.first_key() < keys.back());
    Time next = kForever;
    if (is_local || !keys.empty())
      next = sorter_.time_of(is_local ? local_heap_.first_key() : keys.back());
    if (std::min(process.timers.next_time(), next) >= end_) return;
    if (process.timers.next_time() <= next) {
      const Timer timer = process.timers.pop();
      world_.nodes[timer.node]->on_timer(timer.time, timer.kind, timer.index);
    } else {
      Arrival& arrival = is_local ? local_heap_.pop() : sorter_.at(keys.back());
      if (!is_local) keys = keys.first(keys.size() - 1);
      last_arrival_ = std::max(last_arrival_, next);
      world_.nodes[arrival.node]->on_arrival(arrival);
    }
    for (const Arrival& arrival : local_)
      arrival.time < end_ ? local_heap_.push(arrival, sorter_) : defer(process, arrival);
    local_.clear();
  }
}

}  // namespace netweave
