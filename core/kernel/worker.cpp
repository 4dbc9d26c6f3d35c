#include "core/kernel/worker.hpp"

#include <algorithm>
#include <atomic>
#include <functional>
#include <ranges>

#include "core/kernel/node.hpp"
#include "core/kernel/spin.hpp"
#include "core/processor.hpp"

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

Time next_event(const Process& process) {
  return std::min(process.next_timer(), next_held(process));
}

}  // namespace

Worker::Worker(int index, int worker_count, std::size_t process_count, BlockPool& chunks)
    : outboxes_(index, process_count, chunks), index_(index) {
  for (auto& sent : sent_) sent.resize(worker_count);
}

void Worker::set_world(const World& world) {
  world_ = world;
  for (Process& process : world.processes) {
    outboxes_.set_address(process.id, process.home, process.phase);
    if (process.home == index_) process.outboxes = &outboxes_;
  }
}

void Worker::note_new_timer(Process& process) {
  reschedule(process);
  for (Report& report : reports_)
    report.next[process.phase] = std::min(report.next[process.phase], process.next_timer());
}

void Worker::run_window(const Window& window, unsigned parity, Sharing sharing) {
  window_ = window;
  parity_ = parity;
  ++windows_;
  outboxes_.begin_window(window.phase);
  try {
    outboxes_.flush([this](std::uint32_t /*home*/, const Mail& added) { receive(added); });
    receive_mail(parity ^ 1U);
    wake_sleepers();
    Agenda& agenda = agendas_[window.phase];
    running_.swap(agenda.listed);
    agenda.listed.clear();
    running_mail_.swap(agenda.mail);
    agenda.mail.clear();
    sharing == Sharing::never ? run(running_, running_mail_) : share_processes(sharing);
    outboxes_.flush([this](std::uint32_t home, const Mail& mail) { send(home, mail); });
  } catch (...) {
    error_ = std::current_exception();
  }
  for (unsigned phase = 0; phase < kPhases; ++phase) {
    if (const auto& sleepers = agendas_[phase].sleepers; !sleepers.empty())
      outboxes_.expect(phase, sleepers.front().first);
  }
  reports_[parity] = {outboxes_.earliest(), events_, error_ != nullptr};
}

void Worker::send(std::uint32_t home, const Mail& mail) {
  std::vector<Mail>& sent = sent_[parity_][home].mail;
  if (sent.empty())
    std::atomic_ref(world_.workers[home].has_mail_[parity_]).store(true, std::memory_order_relaxed);
  sent.push_back(mail);
}

inline void Worker::receive(const Mail& mail) {
  Process& process = world_.processes[mail.to];
  if (process.is_outlet) {
    outlets_mail_.push_back(mail);
    return;
  }
  list(process);
  if (mail.newest == nullptr) return;
  std::vector<Received>& received = agendas_[process.phase].mail;
  received.push_back({mail, process.mail});
  process.mail = static_cast<std::uint32_t>(received.size() - 1);
}

void Worker::receive_mail(unsigned parity) {
  if (!std::exchange(has_mail_[parity], false)) return;
  for (Worker& sender : world_.workers) {
    std::vector<Mail>& sent = sender.sent_[parity][index_].mail;
    for (const Mail& mail : sent) receive(mail);
    sent.clear();
  }
}

// The oldest goes first, so that mail which is added again in this order sorts as quickly.
void Worker::remove_mail(unsigned parity, ProcessId to,
                         const std::function<void(std::span<Arrival>)>& take) {
  receive_mail(parity);
  std::vector<std::pair<BlockPool::Handle, std::span<Arrival>>> chunks;
  for (const Mail& mail : outlets_mail_ | std::views::reverse) {
    if (mail.to != to) continue;
    mail.for_each_chunk([&](const MailChunk& chunk, std::span<Arrival> arrivals) {
      chunks.emplace_back(chunk.handle, arrivals);
    });
  }
  std::erase_if(outlets_mail_, [to](const Mail& mail) { return mail.to == to; });
  for (const auto& [handle, arrivals] : chunks | std::views::reverse) {
    std::ranges::reverse(arrivals);
    take(arrivals);
    outboxes_.recycle(handle);
  }
}

void Worker::add_mail(unsigned parity, ProcessId to, const Arrival& arrival) {
  outboxes_.post(to, arrival.time) = arrival;
  Time& next = reports_[parity].next[world_.processes[to].phase];
  next = std::min(next, arrival.time);
}

void Worker::list(Process& process) {
  if (!std::exchange(process.is_listed, true)) agendas_[process.phase].listed.push_back(&process);
}

void Worker::wake_sleepers() {
  auto& sleepers = agendas_[window_.phase].sleepers;
  while (!sleepers.empty() && sleepers.front().first < window_.end) {
    std::ranges::pop_heap(sleepers, std::greater{});
    const auto [time, id] = sleepers.back();
    sleepers.pop_back();
    if (Process& process = world_.processes[id]; process.wake == time) {
      process.wake = kForever;
      list(process);
    }
  }
}

// A worker that has run its own processes helps the others, so that a slow core delays nobody.
void Worker::share_processes(Sharing sharing) {
  const bool offers = sharing == Sharing::always || std::ssize(running_) >= kBatches;
  if (offers) {
    taken_by_others_ = 0;
    std::atomic_ref(untaken_).store(std::ssize(running_), std::memory_order_release);
    std::atomic_ref(offered_).store(windows_, std::memory_order_release);
  } else {
    run(running_, running_mail_);
  }
  for (std::size_t next = 0; next < world_.workers.size(); ++next) {
    Worker& home = world_.workers[(index_ + next) % world_.workers.size()];
    // A worker without processes of its own gets here before the others have listed theirs.
    if (sharing == Sharing::always) {
      spin_until(kSpinsForWork, [&] {
        return std::atomic_ref(home.offered_).load(std::memory_order_acquire) == windows_;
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
      run(all.subspan(taken, count), running_mail_);
      taken += count;
    } else {
      const std::int64_t behind =
          std::atomic_ref(home.taken_by_others_).fetch_add(count, std::memory_order_relaxed);
      run(all.last(behind + count).first(count), home.running_mail_);
    }
  }
}

void Worker::run(std::span<Process* const> processes, std::span<const Received> mail) {
  for (std::size_t turn = 0; turn < processes.size(); ++turn) {
    prefetch_coming(processes.subspan(turn + 1), mail);
    Process& process = *processes[turn];
    process.is_listed = false;
    process.outboxes = &outboxes_;
    process.last_window = window_.start;
    const std::span<const std::uint64_t> keys = sort_arrivals(process, mail);
    process.only_node != nullptr ? run_single(process, keys) : run_group(process, keys);
    for (const BlockPool::Handle handle : spent_chunks_) outboxes_.recycle(handle);
    spent_chunks_.clear();
    process.home == index_ ? reschedule(process) : hand_back(process);
  }
}

void Worker::hand_back(const Process& process) {
  const Time next = next_event(process);
  if (next == kForever) return;
  send(process.home, {.to = process.id});
  outboxes_.expect(process.phase, next);
}

void Worker::reschedule(Process& process) {
  const Time next = next_event(process);
  if (next < window_.end + world_.window) {
    list(process);
    outboxes_.expect(process.phase, next);
  } else if (next < process.wake) {
    process.wake = next;
    auto& sleepers = agendas_[process.phase].sleepers;
    sleepers.emplace_back(next, process.id);
    std::ranges::push_heap(sleepers, std::greater{});
  }
}

// With each turn, a process's state is fetched one pointer deeper.
void Worker::prefetch_coming(std::span<Process* const> coming, std::span<const Received> mail) {
  constexpr std::size_t kDepths = Node::kPrefetchDepths;
  prefetcher_.clear();
  if (coming.empty()) return;
  if (coming.size() > kDepths + 1) prefetch(*coming[kDepths + 1]);
  if (coming.size() > kDepths && coming[kDepths]->only_node != nullptr)
    prefetch_bytes(coming[kDepths]->only_node, Node::kPrefetchedBytes);
  for (std::size_t turn = 0; turn < std::min(kDepths, coming.size()); ++turn) {
    if (const Node* node = coming[turn]->only_node)
      node->prefetch_state(static_cast<int>(kDepths - 1 - turn));
  }
  for (std::uint32_t each = coming.front()->mail; each != kNoId; each = mail[each].next)
    prefetcher_.add(mail[each].mail);
}

inline void Worker::defer(Process& process, const Arrival& arrival) {
  if (arrival.time < window_.end + (kWindowsInMail * world_.window)) {
    outboxes_.post(process.id, arrival.time) = arrival;
  } else {
    hold(process, arrival);
  }
}

std::span<const std::uint64_t> Worker::sort_arrivals(Process& process,
                                                     std::span<const Received> mail) {
  const Time end = window_.end;
  sorter_.begin(window_.start, end);
  for (auto each = std::exchange(process.mail, kNoId); each != kNoId; each = mail[each].next) {
    mail[each].mail.for_each_chunk([&](const MailChunk& chunk, std::span<Arrival> arrivals) {
      if (chunk.older != nullptr) MailPrefetcher::fetch(*chunk.older);
      sorter_.add_before(end, arrivals, [&](const Arrival& late) { defer(process, late); });
      spent_chunks_.push_back(chunk.handle);
    });
  }
  if (next_held(process) < end) {
    released_.clear();
    while (next_held(process) < end) released_.push_back(release(process));
    sorter_.add_before(end, released_, [](const Arrival& /*late*/) {});
  }
  return sorter_.sort();
}

void Worker::run_single(Process& process, std::span<const std::uint64_t> keys) {
  if (!keys.empty()) last_arrival_ = std::max(last_arrival_, sorter_.time_of(keys.front()));
  Batch batch(process, sorter_, keys, window_.end, prefetcher_);
  process.only_node->run(batch);
  events_ += batch.events();
}

// A server has far more state for each of its events than a switch, and little of it is still in
// the cache. Misses that are begun together take hardly longer than one.
void Worker::prefetch_group(std::span<const std::uint64_t> keys) const {
  constexpr std::size_t kMostArrivals = 512;  // whose state the cache can hold
  if (keys.size() < 2) return;
  for (int depth = 0; depth < Node::kPrefetchDepths; ++depth) {
    for (const std::uint64_t key : keys.last(std::min(keys.size(), kMostArrivals))) {
      const Arrival& arrival = sorter_.at(key);
      world_.nodes[arrival.node]->prefetch_for(arrival, depth);
    }
  }
}

void Worker::run_group(Process& process, std::span<const std::uint64_t> keys) {
  prefetch_group(keys);
  std::vector<Arrival>& posted = outboxes_.within_process();
  const auto fire = [&](const Timer& timer) {
    world_.nodes[timer.node]->on_timer(timer.time, timer.kind, timer.index);
  };
  for (;; ++events_) {
    const bool is_local =
        !local_heap_.empty() && (keys.empty() || local_heap_.first_key() < keys.back());
    Time next = kForever;
    if (is_local || !keys.empty())
      next = sorter_.time_of(is_local ? local_heap_.first_key() : keys.back());
    if (std::min(process.next_timer(), next) >= window_.end) return;
    if (process.next_timer() > next) {
      Arrival& arrival = is_local ? local_heap_.pop() : sorter_.at(keys.back());
      if (!is_local) keys = keys.first(keys.size() - 1);
      last_arrival_ = std::max(last_arrival_, next);
      world_.nodes[arrival.node]->on_arrival(arrival);
    } else if (process.is_port_timer_next()) {
      process.port_timers.fire_first(
          [&](Time /*now*/, std::uint32_t /*slot*/) { fire(process.port_timers.first()); });
    } else {
      fire(process.timers.pop());
    }
    for (const Arrival& arrival : posted)
      arrival.time < window_.end ? local_heap_.push(arrival, sorter_) : defer(process, arrival);
    posted.clear();
  }
}

}  // namespace netweave
