#pragma once

#include <array>
#include <exception>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "core/kernel/arrival_heap.hpp"
#include "core/kernel/process.hpp"
#include "core/kernel/window_rule.hpp"

namespace netweave {

// One thread's share of the processes, and the mail that they send.
class alignas(64) Worker {
 public:
  // What the threads tell each other at the end of a window.
  struct alignas(64) Report {
    PhaseTimes next{kForever, kForever};  // lower bounds on each phase's next event
    std::int64_t events = 0;
    bool failed = false;

    [[nodiscard]] Time next_time() const { return std::min(next[0], next[1]); }
    void add(const Report& other) {
      next = earliest(next, other.next);
      events += other.events;
      failed |= other.failed;
    }
  };

  struct World {
    std::span<Node* const> nodes;
    std::span<Process> processes;
    std::span<Worker> workers;
    Time window = 0;  // the usual length
  };

  // When the workers take over each other's processes.
  enum class Sharing : std::uint8_t {
    never,    // they take turns on one thread
    if_many,  // a few short processes are not worth a move to another core
    always,
  };

  Worker(int index, int worker_count, std::size_t process_count, BlockPool& chunks);

  // Once each process has its id, home and phase.
  void set_world(const World& world);
  // Makes the coming window visit `process`, whose timers were set from outside a window.
  void note_new_timer(Process& process);
  // `parity` alternates between windows: mail sent under one is received under the other.
  void run_window(const Window& window, unsigned parity, Sharing sharing = Sharing::if_many);

  // These two are for the time between windows, the last of which had `parity`, and for processes
  // whose home this is. The first removes all that was mailed to an outlet.
  void remove_mail(unsigned parity, ProcessId to,
                   const std::function<void(std::span<Arrival>)>& take);
  void add_mail(unsigned parity, ProcessId to, const Arrival& arrival);

  [[nodiscard]] const Report& report(unsigned parity) const { return reports_[parity]; }
  [[nodiscard]] std::exception_ptr error() const { return error_; }
  [[nodiscard]] Time last_arrival() const { return last_arrival_; }

  // Visits what it sent in the last window, which had `parity`, and what waits here for its phase.
  template <class Visit>
  void for_each_mailed(unsigned parity, const Visit& visit) const {
    const auto open = [&](const Mail& mail) {
      mail.for_each_chunk([&](const MailChunk& /*chunk*/, std::span<const Arrival> arrivals) {
        for (const Arrival& arrival : arrivals) visit(arrival);
      });
    };
    outboxes_.for_each(open);
    std::ranges::for_each(outlets_mail_, open);
    for (const Sent& sent : sent_[parity]) std::ranges::for_each(sent.mail, open);
    for (const Agenda& agenda : agendas_) std::ranges::for_each(agenda.mail, open, &Received::mail);
  }

 private:
  struct alignas(64) Sent {
    std::vector<Mail> mail;
  };
  struct Received {
    Mail mail;
    std::uint32_t next;  // of the same process, or kNoId
  };
  // What one phase's processes at this worker have to do.
  struct Agenda {
    std::vector<Process*> listed;
    std::vector<std::pair<Time, ProcessId>> sleepers;  // a heap, with stale entries
    std::vector<Received> mail;
  };

  void send(std::uint32_t home, const Mail& mail);
  void receive(const Mail& mail);
  void receive_mail(unsigned parity);
  void list(Process& process);
  void wake_sleepers();
  void share_processes(Sharing sharing);
  void run_share_of(Worker& home);
  void run(std::span<Process* const> processes, std::span<const Received> mail);
  void prefetch_coming(std::span<Process* const> coming, std::span<const Received> mail);
  void prefetch_group(std::span<const std::uint64_t> keys) const;
  void defer(Process& process, const Arrival& arrival);
  std::span<const std::uint64_t> sort_arrivals(Process& process, std::span<const Received> mail);
  void run_single(Process& process, std::span<const std::uint64_t> keys);
  void run_group(Process& process, std::span<const std::uint64_t> keys);
  void reschedule(Process& process);
  void hand_back(const Process& process);

  Outboxes outboxes_;
  Window window_;
  unsigned parity_ = 0;
  int index_;
  std::int64_t events_ = 0;
  Time last_arrival_ = 0;
  World world_;
  ArrivalSorter sorter_;
  MailPrefetcher prefetcher_;
  std::vector<BlockPool::Handle> spent_chunks_;
  ArrivalHeap local_heap_;
  std::vector<Arrival> released_;
  std::array<Agenda, kPhases> agendas_;
  std::vector<Mail> outlets_mail_;
  std::exception_ptr error_;
  // Other workers read these.
  alignas(64) std::array<std::vector<Sent>, 2> sent_;  // by parity and the recipients' home worker
  std::array<Report, 2> reports_;
  // The window's processes and their mail. This worker takes them from the front, and others from
  // the back.
  alignas(64) std::vector<Process*> running_;
  std::vector<Received> running_mail_;
  alignas(64) std::int64_t untaken_ = 0;
  std::int64_t taken_by_others_ = 0;
  std::int64_t offered_ = 0;  // the number of the window that the four above describe
  std::int64_t windows_ = 0;
  // Whether any worker has sent mail to this one. Other workers write it atomically.
  alignas(64) std::array<bool, 2> has_mail_{};
};

}  // namespace netweave
