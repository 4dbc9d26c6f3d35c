#pragma once

#include <compare>
#include <span>
#include <utility>
#include <vector>

#include "core/fine_time.hpp"
#include "core/processor.hpp"
#include "net/packet.hpp"

namespace netweave {

// The packets that wait in one node, in queues threaded through a pool of slots.
class PacketStore {
 public:
  // Where a packet came in, which is what flow control charges for it.
  struct Source {
    PortId port = 0;
    std::uint8_t lane = 0;

    auto operator<=>(const Source&) const = default;
  };
  // Of a packet that is in no port's queue yet: it waits for its tail, or a program holds it.
  struct Bound {
    PortId to;
    Lead lead;
    bool has_buffer;
  };
  struct alignas(64) Slot {
    Packet packet;
    std::uint32_t next;
    Source from;
    union {
      Time queued_at;
      Bound bound;
    };
  };
  struct Queue {
    std::uint32_t head = kNoId;
    std::uint32_t tail = kNoId;
    [[nodiscard]] bool empty() const { return head == kNoId; }
  };

  Slot& operator[](std::uint32_t index) { return slots_[index]; }
  const Slot& operator[](std::uint32_t index) const { return slots_[index]; }
  [[nodiscard]] std::int64_t size() const { return used_; }
  // All of them, used or not.
  [[nodiscard]] std::span<const Slot> slots() const { return slots_; }

  // May move the other slots, so `packet` must not be in one.
  [[gnu::always_inline]] std::uint32_t add(const Packet& packet, Source from) {
    std::uint32_t index = free_;
    if (index == kNoId) [[unlikely]] {
      index = grow();
    } else {
      free_ = slots_[index].next;
      if (free_ != kNoId) prefetch_line(&slots_[free_]);
    }
    ++used_;
    slots_[index].packet = packet;
    slots_[index].from = from;
    return index;
  }
  // The slot's packet stays readable until the next add().
  Slot& remove(std::uint32_t index) {
    --used_;
    slots_[index].next = free_;
    free_ = index;
    return slots_[index];
  }

  [[gnu::always_inline]] Slot& push(Queue& queue, const Packet& packet, Source from) {
    const std::uint32_t index = add(packet, from);
    slots_[either(queue.empty(), index, queue.tail)].next = index;
    queue.head = either(queue.empty(), index, queue.head);
    queue.tail = index;
    return slots_[index];
  }
  // Moves all of `other` to the end of `queue`.
  void append(Queue& queue, Queue& other) {
    if (other.empty()) return;
    (queue.empty() ? queue.head : slots_[queue.tail].next) = other.head;
    queue.tail = other.tail;
    other = {};
  }
  [[gnu::always_inline]] Slot& pop_front(Queue& queue) {
    const std::uint32_t index = queue.head;
    const std::uint32_t next = slots_[index].next;
    queue.head = either(index == queue.tail, kNoId, next);
    // The next packet has often waited since an earlier window, and left the cache.
    prefetch_line(&slots_[either(index == queue.tail, index, next)]);
    return remove(index);
  }

  // Removes the packets from the head of `queue` to `last`, of which there are `count`.
  void pop_through(Queue& queue, const Packet& last, std::size_t count) {
    const auto index = static_cast<std::uint32_t>(&slot_of(last) - slots_.data());
    const std::uint32_t next = std::exchange(slots_[index].next, std::exchange(free_, queue.head));
    queue.head = index == queue.tail ? kNoId : next;
    used_ -= static_cast<std::uint32_t>(count);
  }
  static const Slot& slot_of(const Packet& stored) { return reinterpret_cast<const Slot&>(stored); }

  template <class Visit>
  void for_each(const Queue& queue, Visit visit) const {
    for (std::uint32_t index = queue.head; index != kNoId;
         index = index == queue.tail ? kNoId : slots_[index].next) {
      visit(slots_[index]);
    }
  }

 private:
  [[gnu::noinline]] std::uint32_t grow() {
    slots_.emplace_back();
    return static_cast<std::uint32_t>(slots_.size() - 1);
  }

  std::vector<Slot> slots_;
  std::uint32_t free_ = kNoId;
  std::uint32_t used_ = 0;
};

}  // namespace netweave
