#pragma once

#include "net/packet.hpp"
#include "transport/arrivals.hpp"
#include "transport/profile.hpp"
#include "transport/reorder_map.hpp"

namespace netweave {

// The receiving half of a connection: what it accepts, and when and what it answers.
class Receiver {
 public:
  struct Outcome {
    Bytes payload = 0;  // newly accepted
    int messages = 0;   // that have become whole
    bool replies = false;
    bool notifies = false;
    bool was_overtaken = false;  // by a packet that was first sent after it
    bool is_duplicate = false;
  };

  explicit Receiver(const TransportProfile& profile) : profile_(profile) {
    if (profile.cc.receiver) control_state = profile.cc.receiver->create_state();
  }
  // As it would be once a flow's only message had arrived.
  void restore_finished(Bytes message);

  [[nodiscard]] const TransportProfile& profile() const { return profile_; }
  [[nodiscard]] Bytes payload_received() const { return payload_; }

  void prefetch_parts() const { arrived_.prefetch(); }

  // Where it replies, it turns `packet` into the reply, which the caller still has to address.
  Outcome receive(Packet& packet, Time now);

  // When an ACK that is being withheld is due; kForever when none is.
  [[nodiscard]] Time ack_due_at() const {
    return unacknowledged_ == 0 ? kForever : withheld_since_ + profile_.ack_delay;
  }
  // Turns `blank` into that ACK.
  void withheld_ack(Packet& blank);

  Arrivals arrivals;
  bool has_ack_timer = false;
  std::unique_ptr<InboundState> control_state;  // where the receiver grants credit

 private:
  Outcome accept(Packet& packet, std::int64_t sequence, Time now);
  [[gnu::noinline]] Outcome receive_in_chunks(Packet& packet, std::int64_t sequence, Time now);
  bool nack_gap(Packet& packet, std::int64_t sequence, std::int64_t expected, Time now);
  void reply(Packet& packet, PacketKind kind) const;
  void report(Packet& packet, std::int64_t anchor);

  const TransportProfile& profile_;
  ReorderMap arrived_;
  std::int64_t newest_ = -1;  // of the first transmissions that have arrived
  Bytes payload_ = 0;
  Bytes wire_bytes_ = 0;
  Bytes unacknowledged_ = 0;
  std::int64_t lowest_unreported_ = kForever;
  Time withheld_since_ = 0;
  std::int64_t last_sequence_ = 0;
  std::uint16_t last_entropy_ = 0;
  bool owes_ack_at_no_gaps_ = false;
  std::int64_t last_nacked_ = -1;
  Time next_nack_at_ = 0;
  Time next_notification_at_ = 0;
  std::int64_t chunk_start_ = 0;
  std::int64_t chunk_next_ = 0;
};

}  // namespace netweave
