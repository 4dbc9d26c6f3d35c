#pragma once

#include "transport/cc/congestion_control.hpp"

namespace netweave {

// The receiver's side of UEC's receiver credit (RCCC), after EQDS (Olteanu et al., 2022) and
// uet-htsim. Each host has one pacer, which shares its link in turn among the senders that ask.
ReceiverScheme credit_pacer(const CongestionScheme::Credit& terms);

}  // namespace netweave
