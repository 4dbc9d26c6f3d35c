#pragma once

#include "transport/cc/congestion_control.hpp"

// For controls that build on NSCC.
namespace netweave {

std::vector<Parameter> nscc_keys();
// With receiver credit, a trim at the receiver's own link is left to that.
CongestionScheme nscc_scheme(const Settings& settings, const TransportFacts& facts,
                             bool has_receiver_credit);

}  // namespace netweave
