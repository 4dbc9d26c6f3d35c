#pragma once

#include "core/kernel/kernel.hpp"
#include "core/ranks/split.hpp"

namespace netweave {

// Returns one rank's processes, followed by an outlet for each rank and phase, in which those
// nodes seem to be. No process of `whole` may span ranks.
Partition partition_of_rank(const Partition& whole, const Split& split);

// Moves what an arrival refers to, but does not hold, to the rank that it goes to.
class Attachments {
 public:
  virtual ~Attachments() = default;
  virtual void pack(const Arrival& arrival, Packer& out) = 0;
  virtual void unpack(Arrival& arrival, Unpacker& in) = 0;
};

// Advances the kernels of all ranks as one, with an exchange after each window between ranks. Such
// a window may hold many of a kernel's own, unless the phases allow longer ones. For a rank that is
// alone it only passes calls on.
class RankWindows {
 public:
  // The kernel runs `partition`, which partition_of_rank has made. Nothing that is posted to
  // another rank arrives sooner than `lookahead`. What the references name must outlive it.
  RankWindows(Kernel& kernel, const Partition& partition, Split split, Time lookahead,
              Attachments& attachments);

  // As in Kernel, but of all ranks. This and the next make exchanges.
  bool advance(Time limit);
  // Brings the figures below up to date, after timers were set from outside a window.
  void synchronise();
  [[nodiscard]] Time next_time() const {
    return is_alone_ ? kernel_.next_time() : std::ranges::min(all_.next);
  }
  [[nodiscard]] std::int64_t events() const { return is_alone_ ? kernel_.events() : all_.events; }
  [[nodiscard]] Time last_arrival() const {
    return is_alone_ ? kernel_.last_arrival() : all_.last_arrival;
  }

 private:
  // What ends each rank's messages of a window.
  struct Report {
    PhaseTimes next{};
    Time last_arrival = 0;
    std::int64_t events = 0;
    std::int64_t new_events = 0;
    std::int64_t bytes = 0;
  };

  // Returns the end of the window.
  Time run_window(Time limit);
  void send();
  void receive();

  Kernel& kernel_;
  const Partition& partition_;
  Split split_;
  bool is_alone_;
  Time lookahead_;
  Attachments& attachments_;
  Report all_;
  std::int64_t events_reported_ = 0;
};

}  // namespace netweave
