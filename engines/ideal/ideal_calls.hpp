#pragma once

#include <functional>
#include <memory>

#include "collectives/call_service.hpp"

namespace netweave {

// Makes a service whose collectives end as soon as their last rank calls. `wake` must wake the
// job's agent on the given host at the present instant, with the token Caller::kFirstNumber.
std::unique_ptr<CallService> make_ideal_calls(std::function<void(HostId)> wake);

}  // namespace netweave
