#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include "core/kernel/arrival.hpp"
#include "core/kernel/block_pool.hpp"
#include "core/kernel/partition.hpp"
#include "core/processor.hpp"

namespace netweave {

struct MailChunk {
  static constexpr std::uint32_t kCapacity = 16;
  MailChunk* older;
  BlockPool::Handle handle;
  std::array<Arrival, kCapacity> arrivals;  // filled from the back
};

// What one worker has posted to one process in one window.
struct Mail {
  MailChunk* newest = nullptr;  // null if it only asks that the process be visited
  std::uint32_t free = 0;       // the newest chunk's unused slots
  ProcessId to = 0;

  // Calls `visit` with each chunk and its arrivals, the latest posted first.
  template <class Visit>
  void for_each_chunk(const Visit& visit) const {
    std::uint32_t first = free;
    for (MailChunk* chunk = newest; chunk != nullptr; chunk = chunk->older, first = 0)
      visit(*chunk, std::span(chunk->arrivals).subspan(first));
  }
};

// Collects what a worker's processes post during a window.
class Outboxes {
 public:
  Outboxes(int worker, std::size_t processes, BlockPool& chunks)
      : outboxes_(processes), worker_(worker), chunks_(chunks) {}

  [[nodiscard]] int worker() const { return worker_; }
  void set_address(ProcessId process, int home, std::uint8_t phase) {
    outboxes_[process] = {.phase = phase, .home = static_cast<std::uint32_t>(home)};
  }

  // These two return a slot for the caller to fill in.
  [[gnu::always_inline]] Arrival& post(ProcessId to, Time time) {
    Outbox& outbox = outboxes_[to];
    if (outbox.free == 0) [[unlikely]] {
      extend(to);
    }
    expect(outbox.phase, time);
    Arrival* slot = &outbox.chunk->arrivals[--outbox.free];
    prefetch_line(reinterpret_cast<const char*>(slot) - sizeof(Arrival));
    return *slot;
  }
  [[gnu::noinline]] Arrival& post_within_process();
  // Posts arrivals to one process in the order of their times, with its place in registers. Nothing
  // else may be posted there meanwhile.
  class Train;
  // What the running event has posted to its own process.
  std::vector<Arrival>& within_process() { return within_process_; }

  // Empties the outboxes, and calls `send` with each one's home worker and mail.
  template <class Send>
  void flush(const Send& send) {
    for (const ProcessId to : addressed_) {
      Outbox& outbox = outboxes_[to];
      send(outbox.home,
           Mail{std::exchange(outbox.chunk, nullptr), std::exchange(outbox.free, 0), to});
    }
    addressed_.clear();
  }
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const ProcessId to : addressed_) visit(Mail{outboxes_[to].chunk, outboxes_[to].free, to});
  }
  void recycle(BlockPool::Handle chunk) { chunks_.give(chunk); }

  // For each phase, the earliest event that this worker has made or left since that phase's last
  // window began.
  [[nodiscard]] const PhaseTimes& earliest() const { return earliest_; }
  void expect(unsigned phase, Time time) { earliest_[phase] = std::min(earliest_[phase], time); }
  void begin_window(unsigned phase) { earliest_[phase] = kForever; }

 private:
  struct Outbox {
    MailChunk* chunk = nullptr;
    std::uint16_t free = 0;
    std::uint8_t phase = 0;
    std::uint32_t home = 0;
  };

  [[gnu::noinline]] void extend(ProcessId to);

  std::vector<Outbox> outboxes_;  // by process
  PhaseTimes earliest_{kForever, kForever};
  int worker_;
  BlockPool::Cache chunks_;
  std::vector<ProcessId> addressed_;
  std::vector<Arrival> within_process_;
};

class Outboxes::Train {
 public:
  // `earliest` is no later than the first arrival, and there must be one.
  [[gnu::always_inline]] Train(Outboxes& outboxes, ProcessId to, Time earliest)
      : outboxes_(outboxes), to_(to) {
    const Outbox& outbox = outboxes.outboxes_[to];
    outboxes.expect(outbox.phase, earliest);
    if (outbox.free == 0) return;
    last_ = outbox.chunk->arrivals.data();
    slot_ = last_ + outbox.free;
  }
  Train(const Train&) = delete;
  Train& operator=(const Train&) = delete;
  [[gnu::always_inline]] ~Train() {
    outboxes_.outboxes_[to_].free = static_cast<std::uint16_t>(slot_ - last_);
  }

  [[gnu::always_inline]] Arrival& post() {
    if (slot_ == last_) [[unlikely]] {
      outboxes_.extend(to_);
      last_ = outboxes_.outboxes_[to_].chunk->arrivals.data();
      slot_ = last_ + MailChunk::kCapacity;
    }
    return *--slot_;
  }

 private:
  Outboxes& outboxes_;
  ProcessId to_;
  Arrival* last_ = nullptr;
  Arrival* slot_ = nullptr;
};

// Fetches the next process's mail into the cache, a chunk at a time, so that the fetches overlap
// with the running process's work.
class MailPrefetcher {
 public:
  void clear() { reached_.clear(); }
  void add(const Mail& mail);
  void step();

  static void fetch(const MailChunk& chunk, std::uint32_t first = 0);

 private:
  std::vector<const MailChunk*> reached_;  // the last chunk fetched of each Mail
};

}  // namespace netweave
