#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <span>
#include <vector>

#include "net/packet_store.hpp"

namespace netweave {

// What a thread keeps while it runs one switch's window. It only grows.
struct WindowScratch {
  // Orders a window's events. It holds the time from the window's end, which is negative, and then
  // the arrival's number from 1, or 0 for a port's timer.
  using Key = std::int64_t;
  static constexpr unsigned kNumberBits = 24;
  static constexpr Key kNumberMask = (Key{1} << kNumberBits) - 1;
  static constexpr Key kEarlierWindow = std::numeric_limits<Key>::min();
  static constexpr Key kNeverWaited = kEarlierWindow + 1;
  static constexpr Key kWindowEnd = 0;

  // A packet that may leave in this window.
  struct Entry {
    Key key;  // of its arrival; once it has left, of its departure, or kNeverWaited
    const Packet* packet;
    std::uint32_t wire_bytes;
    // Of the window's earlier arrivals at its queue.
    std::uint32_t wire_before;
    std::uint32_t cells_before;
    PortId from;
    Lead lead;

    // Of an arrival that had to wait: whether it has left since.
    [[nodiscard]] bool has_left() const { return (key & kNumberMask) == 0; }
  };
  // A queue's entries: those that waited from earlier windows, then its arrivals, then two that
  // mark the end.
  struct Line {
    Entry* first = nullptr;
    Entry* first_arrival = nullptr;
    Entry* end = nullptr;
    Entry* first_unsent = nullptr;
    std::uint32_t arrivals = 0;
    std::uint32_t wire_bytes = 0;
    std::uint32_t cells = 0;

    // Once its port has run: what has left the store, and the arrivals that must enter it.
    [[nodiscard]] std::span<const Entry> sent_from_store() const {
      return {first, std::min(first_unsent, first_arrival)};
    }
    [[nodiscard]] std::span<const Entry> unsent_arrivals() const {
      return {std::max(first_unsent, first_arrival), end};
    }
  };
  // What one class holds of the buffer for one ingress port, at most.
  struct Account {
    Bytes held = 0;
    Key busy_until = kEarlierWindow;  // when the last of it leaves
    Bytes most = 0;                   // that would be no new peak
  };
  // A packet that has left a queue long enough for a mark.
  struct Markable {
    Time time;
    PortId port;
    Bytes queued;
    Packet* packet;
  };

  // These two are by arrival.
  std::vector<const Packet*> packets;
  std::vector<PortId> ports;
  bool are_all_routed = true;
  // These two are by port, and then by whether the class is strict.
  std::vector<std::array<Line, 2>> lines;
  std::vector<std::array<Account, 2>> accounts;
  std::vector<Entry> entries;
  std::vector<Entry*> arrivals;         // in order
  std::vector<std::uint32_t> buffered;  // the numbers of the arrivals that had to wait
  std::vector<const Entry*> departures;
  std::vector<Markable> markables;
};

}  // namespace netweave
