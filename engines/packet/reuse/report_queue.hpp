#pragma once

#include <mutex>
#include <vector>

#include "core/kernel/stop_request.hpp"
#include "engines/packet/reuse/open_call.hpp"

namespace netweave {

// A rank's report that it has begun or ended a call.
struct RankReport {
  enum class Kind : std::uint8_t { held, started, ended };

  Time time;
  std::uint32_t group;
  std::size_t index;
  Kind kind;
  Rank rank;
  const Recipe* recipe = nullptr;  // null for Kind::ended
  Bytes sent = 0;                  // only for Kind::ended
};

// Collects what the ranks report from their threads, and has the kernel stop soon after.
class ReportQueue {
 public:
  ReportQueue(StopRequest& stop_request, Time delay) : stop_request_(stop_request), delay_(delay) {}

  // Starts collecting the group's reports. `calls` must not move, and may change only between
  // windows.
  void intercept(std::uint32_t group, const GroupCalls& calls);
  // Removes and returns the reports, in an order that does not depend on the threads.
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
