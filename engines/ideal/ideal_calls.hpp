#pragma once

#include <functional>
#include <memory>

#include "collectives/call_service.hpp"

namespace netweave {

// Collectives that end when their last rank calls. `wake` must wake the job's agent on that host at
// the present instant, with the token Caller::kFirstNumber.
std::unique_ptr<CallService> make_ideal_calls(std::function<void(HostId)> wake);

}  // namespace netweave
