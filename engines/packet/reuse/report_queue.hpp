#pragma once

#include <mutex>
#include <vector>

#include "core/kernel/stop_request.hpp"
#include "engines/packet/reuse/open_call.hpp"

namespace netweave {

// That a rank has begun or ended a call.
struct RankReport {
  enum class Kind : std::uint8_t { held, started, ended };

  Time time;
  std::uint32_t group;
  std::size_t index;
  Kind kind;
  Rank rank;
  const Recipe* recipe = nullptr;  // unless it ended
  Bytes sent = 0;                  // if it did
};

// Collects what the ranks report from their threads, and has the kernel stop soon after.
class ReportQueue {
 public:
  ReportQueue(StopRequest& stop_request, Time delay) : stop_request_(stop_request), delay_(delay) {}

  // The calls must stay where they are, and change only between windows.
  void intercept(std::uint32_t group, const GroupCalls& calls);
  // In an order that does not depend on the threads.
  std::vector<RankReport> take();

 private:
  class Interceptor;

  void push(const RankReport& report);

  StopRequest& stop_request_;
  Time delay_;
  std::vector<std::unique_ptr<CallInterceptor>> interceptors_;
  std::mutex mutex_;
  std::vector<RankReport> reports_;
};

}  // namespace netweave
