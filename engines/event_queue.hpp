#pragma once

#include <array>
#include <cstdint>
#include <queue>
#include <utility>
#include <vector>

#include "core/ids.hpp"
#include "core/random.hpp"
#include "core/units.hpp"

namespace netweave {

// Events in time order, and those of one instant in the order in which they were added. Ranks
// mostly act in step, so the heap holds runs of events that share an instant.
template <class Event>
class EventQueue {
 public:
  [[nodiscard]] bool empty() const { return runs_.empty(); }
  [[nodiscard]] Time next_time() const { return runs_.empty() ? kForever : runs_.top().time; }

  void add(Time time, const Event& event) {
    const std::uint32_t node = store(event);
    Tail& tail = tail_of(time);
    if (tail.time == time) {
      nodes_[tail.node].next = node;
    } else {
      runs_.push({time, turn_++, node});
    }
    tail = {time, node};
  }

  // Removes the first event. There must be one.
  Event take() {
    const Run& run = runs_.top();
    const std::uint32_t node = std::exchange(run.head, nodes_[run.head].next);
    if (run.head == kNoId) {
      if (Tail& tail = tail_of(run.time); tail.node == node) tail = {};
      runs_.pop();
    }
    nodes_[node].next = std::exchange(spare_, node);
    return nodes_[node].event;
  }

 private:
  struct Node {
    Event event;
    std::uint32_t next;
  };
  struct Run {
    Time time;
    std::uint64_t turn;
    mutable std::uint32_t head;  // has no part in the heap's order

    bool operator>(const Run& other) const {
      return time != other.time ? time > other.time : turn > other.turn;
    }
  };
  // The end of an instant's latest run. An instant that loses its place here starts another run.
  struct Tail {
    Time time = kNever;
    std::uint32_t node = kNoId;
  };

  Tail& tail_of(Time time) {
    return tails_[(static_cast<std::uint64_t>(time) * kGoldenRatio) >> 56U];
  }

  std::uint32_t store(const Event& event) {
    if (spare_ == kNoId) {
      nodes_.push_back({event, kNoId});
      return static_cast<std::uint32_t>(nodes_.size() - 1);
    }
    const std::uint32_t node = std::exchange(spare_, nodes_[spare_].next);
    nodes_[node] = {event, kNoId};
    return node;
  }

  std::vector<Node> nodes_;
  std::uint32_t spare_ = kNoId;  // the first of a list of unused nodes
  std::priority_queue<Run, std::vector<Run>, std::greater<>> runs_;
  std::uint64_t turn_ = 0;
  std::array<Tail, 256> tails_ = {};
};

}  // namespace netweave
