#pragma once

#include <functional>
#include <memory>

#include "core/random.hpp"
#include "net/packet.hpp"

// The receiver's side of a receiver-driven congestion control.
namespace netweave {

// What a receiver's control keeps for one connection. A flow's state is freed once it has arrived.
class InboundState {
 public:
  virtual ~InboundState() = default;
};

struct ReceiverFacts {
  HostId host = 0;
  Rate line_rate = 0;
  Random random;
  // Looks up the state of a connection that this control has seen. It returns null once the flow
  // has arrived.
  std::function<InboundState*(ConnectionId)> state_of;
};

// One host's control, which shares its link among the senders by granting them credit.
class ReceiverControl {
 public:
  struct Grant {
    ConnectionId connection = kNoId;  // none when nobody is waiting
    Bytes total = 0;   // since the connection's start; see CongestionControl::on_grant
    Time next_at = 0;  // when to call next_grant again
  };

  virtual ~ReceiverControl() = default;

  // Sees each data packet, trimmed header and probe. Its `byte_count` is the low bits of the
  // sender's credit_wanted. Returns true if the control was idle and now wants to grant.
  virtual bool on_packet(const Packet& packet, InboundState& state, Time now) = 0;
  // A grant to no connection makes the control idle.
  virtual Grant next_grant(Time now) = 0;
};

struct ReceiverScheme {
  // At each host, all schemes with the same function share one control. Parameters therefore belong
  // in the connections' states.
  std::unique_ptr<ReceiverControl> (*create)(const ReceiverFacts&) = nullptr;
  std::function<std::unique_ptr<InboundState>()> create_state;
};

}  // namespace netweave
