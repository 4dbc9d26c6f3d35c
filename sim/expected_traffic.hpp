#pragma once

#include "core/settings.hpp"
#include "net/circuits/expected_traffic.hpp"

namespace netweave {

// When it is asked, it sets the scenario's workloads up on a draft of the fabric, and adds up what
// they will send.
ExpectedTraffic expected_traffic(const Settings& scenario);

}  // namespace netweave
