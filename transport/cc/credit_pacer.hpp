#pragma once

#include "transport/cc/congestion_control.hpp"

namespace netweave {

// The receiver's side of UEC's receiver credit (RCCC), after EQDS (Olteanu et al., 2022) and
// uet-htsim: one pacer a host shares its link among the senders that ask, in turn.
ReceiverScheme credit_pacer(const CongestionScheme::Credit& terms);

}  // namespace netweave
