#pragma once

#include "core/messaging.hpp"
#include "transport/profile.hpp"

// What workloads may know of the fabric's shape.
namespace netweave {

HostPlace place_of(const FabricPlan& fabric, HostId host);
PathFacts path_facts(const FabricPlan& fabric, const TransportProfile& profile, HostId src,
                     HostId dst);

}  // namespace netweave
