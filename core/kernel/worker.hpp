#pragma once

#include <array>
#include <exception>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "core/kernel/arrival_heap.hpp"
#include "core/kernel/block_pool.hpp"
#include "core/kernel/timer_queue.hpp"

namespace netweave {

class Node;
class Worker;

// A logical process: a node, or several joined by links of almost no delay. Within a window it
// runs alone.
struct alignas(64) Process {
  TimerQueue timers;
  Worker* worker = nullptr;   // the worker that runs it, or last did
  Node* only_node = nullptr;  // null when it has several
  ProcessId id = 0;
  bool is_listed = false;  // due to run in the coming window
  Time wake = kForever;    // time of its valid entry in Worker::sleepers_
  // A heap of arrivals that are well beyond the next window.
  std::vector<Arrival> held;
  Time last_window = kNever;  // start of the last window in which it ran
  Worker* home = nullptr;     // the worker that schedules it
};

// One thread's share of the processes, and the mail that they send.
class alignas(64) Worker {
 public:
  struct Chunk {
    static constexpr std::uint32_t kCapacity = 16;
    Chunk* older;
    BlockPool::Handle handle;
    std::array<Arrival, kCapacity> arrivals;  // filled from the back
  };

  // What the threads tell each other at the end of a window.
  struct alignas(64) Report {
    Time next_time = kForever;
    std::int64_t events = 0;
    bool failed = false;
  };

  struct World {
    std::span<Node* const> nodes;
    std::span<Process> processes;
    std::span<Worker> workers;
    Time window = 0;
  };

  // When the workers take over each other's processes.
  enum class Sharing : std::uint8_t {
    never,    // they take turns on one thread
    if_many,  // a few short processes are not worth a move to another core
    always,
  };

  Worker(int index, int worker_count, std::size_t process_count, BlockPool& chunks);

  [[nodiscard]] int index() const { return index_; }

  // Returns a slot for the caller to fill in. `time` must be at least a window away unless `to` is
  // `from`.
  Arrival& post(const Process& from, ProcessId to, Time time) {
    if (to == from.id) [[unlikely]] {
      return local_.emplace_back();
    }
    return mail(to, time);
  }

  void set_world(const World& world) { world_ = world; }
  // Makes the coming window visit `process`, whose timers were set from outside a window.
  void note_new_timer(Process& process);
  // `parity` alternates between windows: mail written under one is read under the other.
  void run_window(Time start, Time end, unsigned parity, Sharing sharing = Sharing::if_many);

  // These two are for the time between windows. The first removes all that this worker has mailed
  // to a process that never runs. The second mails an arrival as if in the window of that parity.
  void remove_mail(ProcessId to, const std::function<void(std::span<Arrival>)>& take);
  void add_mail(unsigned parity, ProcessId to, const Arrival& arrival);

  [[nodiscard]] const Report& report(unsigned parity) const { return reports_[parity]; }
  Report& report(unsigned parity) { return reports_[parity]; }
  [[nodiscard]] std::exception_ptr error() const { return error_; }
  [[nodiscard]] Time last_arrival() const { return last_arrival_; }

  template <class Visit>
  void for_each_mailed(unsigned parity, const Visit& visit) const {
    for (const Outbox& outbox : outboxes_[parity]) {
      std::uint32_t first = outbox.free;
      for (const Chunk* chunk = outbox.chunk; chunk != nullptr; chunk = chunk->older, first = 0) {
        for (const Arrival& arrival : std::span(chunk->arrivals).subspan(first)) visit(arrival);
      }
    }
  }

 private:
  struct Outbox {
    Chunk* chunk = nullptr;
    std::uint32_t free = 0;
    std::uint32_t owner = 0;  // the worker of the process that it goes to
  };
  struct alignas(64) Recipients {
    std::vector<ProcessId> ids;
  };

  Arrival& mail(ProcessId to, Time time) {
    Outbox& outbox = writing_[to];
    if (outbox.free == 0) [[unlikely]] {
      extend(to);
    }
    next_time_ = std::min(next_time_, time);
    Arrival* slot = &outbox.chunk->arrivals[--outbox.free];
    __builtin_prefetch(reinterpret_cast<const char*>(slot) - sizeof(Arrival), 1);
    return *slot;
  }
  void extend(ProcessId to);
  void announce(ProcessId process, std::uint32_t home);

  void list(Process& process);
  void list_due_processes();
  void share_processes(Sharing sharing);
  void run_share_of(Worker& home);
  void run(std::span<Process* const> processes);
  void prefetch(const Process& process);
  void prefetch_more();
  template <class Take>
  void take_mail(const Process& process, Take take);
  void defer(Process& process, const Arrival& arrival);
  std::span<const std::uint64_t> sort_arrivals(Process& process);
  void run_single(Process& process);
  void run_group(Process& process);
  void reschedule(Process& process);
  void hand_back(const Process& process);

  Outbox* writing_ = nullptr;
  Time next_time_ = kForever;
  Time start_ = 0;
  Time end_ = 0;
  unsigned parity_ = 0;
  int index_;
  std::int64_t events_ = 0;
  Time last_arrival_ = 0;
  World world_;
  BlockPool::Cache chunks_;
  ArrivalSorter sorter_;
  std::vector<BlockPool::Handle> spent_chunks_;
  std::vector<const Chunk*>
      // For each sender, the last prefetched chunk of the next process's mail.
      prefetched_;
  std::vector<Arrival> local_;  // what the current event posts to its own process
  ArrivalHeap local_heap_;
  std::vector<Arrival> released_;
  std::vector<Process*> listed_;
  std::vector<std::pair<Time, ProcessId>> sleepers_;  // a heap, with stale entries
  std::exception_ptr error_;
  // Other workers read these.
  alignas(64) std::array<std::vector<Outbox>, 2> outboxes_;
  std::array<std::vector<Recipients>, 2> recipients_;  // by the recipients' home worker
  std::array<Report, 2> reports_;
  // The window's processes. This worker takes them from the front, and others from the back.
  alignas(64) std::vector<Process*> running_;
  alignas(64) std::int64_t untaken_ = 0;
  std::int64_t taken_by_others_ = 0;
  Time offered_ = kNever;  // start of the window that the three above describe
  // Whether any worker has listed recipients for this one. Other workers write it atomically.
  alignas(64) std::array<bool, 2> has_recipients_{};
};

}  // namespace netweave
