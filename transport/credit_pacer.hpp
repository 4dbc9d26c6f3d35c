#pragma once

#include "core/ring.hpp"
#include "transport/connection.hpp"

namespace netweave {

// The receiver's side of UEC's receiver credit (RCCC), after EQDS (Olteanu et al., 2022) and
// uet-htsim: one pacer a host shares its link among the senders that ask, in turn.
class CreditPacer {
 public:
  struct Grant {
    ConnectionId connection = kNoId;  // none when nobody is waiting
    Bytes total = 0;
    Time next_at = 0;
  };

  CreditPacer(std::vector<Connection>& connections, Rate line_rate, Random random)
      : connections_(connections), line_rate_(static_cast<double>(line_rate)), random_(random) {}

  // Notes what a data packet, trimmed header or probe asks for. Returns whether the pacer was
  // asleep and now wants next() called.
  bool observe(const Packet& packet, Receiver& receiver, Time now);
  Grant next(Time now);

 private:
  void catch_up(Time now, const CongestionScheme::Credit& terms);
  void adapt(double least_share);

  std::vector<Connection>& connections_;
  double line_rate_;
  Random random_;
  Ring<ConnectionId> asking_;
  Ring<ConnectionId> satisfied_;
  bool is_awake_ = false;

  // For congestion before the last hop, which credit alone does not see.
  double fabric_share_ = 1;
  double mark_average_ = 0;
  double packets_ = 0;
  double whole_packets_ = 0;
  double marks_ = 0;
  double trims_ = 0;
  int increases_ = 0;  // in a row
  Time period_end_ = 0;
};

}  // namespace netweave
