#pragma once

#include "collectives/call.hpp"

namespace netweave {

struct Recipe;

// Follows one communicator's calls that send messages, and may run them in place of their ranks.
// Each rank calls the interceptor from its own thread. `index` counts all the communicator's calls.
class CallInterceptor {
 public:
  virtual ~CallInterceptor() = default;

  // Returns whether to hold the rank, which then does nothing until the interceptor says so.
  virtual bool on_begin(const Recipe& recipe, std::size_t index, Rank rank, Time now) = 0;
  // This is not called for a rank that the interceptor has released. `sent` includes framing.
  virtual void on_end(std::size_t index, Rank rank, Time now, Bytes sent) = 0;
};

}  // namespace netweave
