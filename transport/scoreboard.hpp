#pragma once

#include <algorithm>

#include "core/processor.hpp"
#include "core/ring.hpp"
#include "core/units.hpp"

namespace netweave {

// What a sender knows of each packet from the oldest unacknowledged one on. Every operation takes
// constant time, amortised.
class Scoreboard {
 public:
  enum class State : std::uint8_t { in_flight, lost, received };
  struct Record {
    Time sent_at;
    std::uint32_t wire_bytes;
    std::uint16_t entropy;
    State state;
    std::uint8_t resends : 7;
    bool ends_message : 1;
  };
  static constexpr std::int64_t kNone = -1;

  [[nodiscard]] std::int64_t first() const { return records_.first(); }
  [[nodiscard]] std::int64_t next_sequence() const { return records_.past_last(); }
  [[nodiscard]] bool empty() const { return records_.empty(); }
  [[nodiscard]] Bytes in_flight() const { return in_flight_; }
  [[nodiscard]] Bytes lost() const { return lost_; }
  [[nodiscard]] bool has_lost() const { return lost_count_ > 0; }
  // Since the connection began.
  [[nodiscard]] Bytes received() const { return received_; }

  // Null unless the packet is still waiting for its acknowledgement.
  [[nodiscard]] const Record* outstanding(std::int64_t sequence) const {
    const bool is_open = records_.holds(sequence) && records_[sequence].state != State::received;
    return is_open ? &records_[sequence] : nullptr;
  }
  const Record& operator[](std::int64_t sequence) const { return records_[sequence]; }

  void prefetch_ends(int lines) const {
    constexpr std::int64_t kPerLine = kCacheLine / sizeof(Record);
    if (next_sequence() == 0) return;  // it has no records yet
    for (std::int64_t ahead = 0; ahead < lines * kPerLine; ahead += kPerLine) {
      prefetch_line(&records_[first() + ahead]);
      prefetch_line(&records_[next_sequence() + ahead]);
    }
  }

  void add(const Record& record) {
    records_.push(record);
    in_flight_ += record.wire_bytes;
  }

  void receive(std::int64_t sequence) {
    if (outstanding(sequence) == nullptr) return;
    Record& record = records_[sequence];
    (record.state == State::lost ? lost_ : in_flight_) -= record.wire_bytes;
    lost_count_ -= static_cast<int>(record.state == State::lost);
    received_ += record.wire_bytes;
    record.state = State::received;
  }

  // Forgets the packets below `expected`, and returns how many messages ended among them.
  int receive_below(std::int64_t expected) {
    int messages = 0;
    for (; first() < expected; records_.pop()) {
      receive(first());
      messages += static_cast<int>(records_.front().ends_message);
    }
    return messages;
  }

  // Of a packet in flight.
  void lose(std::int64_t sequence) {
    Record& record = records_[sequence];
    record.state = State::lost;
    in_flight_ -= record.wire_bytes;
    lost_ += record.wire_bytes;
    lowest_lost_ = lost_count_++ == 0 ? sequence : std::min(lowest_lost_, sequence);
  }

  // The lowest; there must be one.
  std::int64_t next_lost() {
    lowest_lost_ = std::max(lowest_lost_, first());
    while (records_[lowest_lost_].state != State::lost) ++lowest_lost_;
    return lowest_lost_;
  }

  void resend(std::int64_t sequence, Time now, std::uint16_t entropy) {
    Record& record = records_[sequence];
    record.state = State::in_flight;
    record.sent_at = now;
    record.entropy = entropy;
    if (record.resends < 2) ++record.resends;
    --lost_count_;
    lost_ -= record.wire_bytes;
    in_flight_ += record.wire_bytes;
    drop_settled_resends();
    resent_.push({sequence, now});
  }

  // The packet in flight that was sent longest ago, or kNone.
  std::int64_t oldest_in_flight() {
    oldest_fresh_ = std::max(oldest_fresh_, first());
    while (oldest_fresh_ < next_sequence() && (records_[oldest_fresh_].state != State::in_flight ||
                                               records_[oldest_fresh_].resends > 0)) {
      ++oldest_fresh_;
    }
    drop_settled_resends();
    const bool has_fresh = oldest_fresh_ < next_sequence();
    if (!resent_.empty() && (!has_fresh || resent_.front().at < records_[oldest_fresh_].sent_at)) {
      return resent_.front().sequence;
    }
    return has_fresh ? oldest_fresh_ : kNone;
  }

 private:
  struct Resend {
    std::int64_t sequence;
    Time at;
  };

  void drop_settled_resends() {
    for (; !resent_.empty(); resent_.pop()) {
      const Record* record = outstanding(resent_.front().sequence);
      if (record != nullptr && record->state == State::in_flight &&
          record->sent_at == resent_.front().at) {
        return;
      }
    }
  }

  Ring<Record> records_;
  Bytes in_flight_ = 0;
  Bytes received_ = 0;
  std::int64_t lost_count_ = 0;
  Bytes lost_ = 0;
  std::int64_t lowest_lost_ = 0;   // no lost packet is below it
  std::int64_t oldest_fresh_ = 0;  // nor any first transmission in flight below this
  Ring<Resend> resent_;
};

}  // namespace netweave
