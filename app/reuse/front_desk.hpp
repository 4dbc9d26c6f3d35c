#pragma once

#include <mutex>
#include <vector>

#include "app/reuse/open_call.hpp"
#include "core/kernel/bell.hpp"

namespace netweave {

// That a rank has begun or ended a call.
struct RankNews {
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
class FrontDesk {
 public:
  FrontDesk(Bell& bell, Time delay) : bell_(bell), delay_(delay) {}

  // The calls must stay where they are, and change only between windows.
  void attend(std::uint32_t group, const GroupCalls& calls);
  // In an order that does not depend on the threads.
  std::vector<RankNews> take_news();

 private:
  class Counter;

  void tell(const RankNews& news);

  Bell& bell_;
  Time delay_;
  std::vector<std::unique_ptr<Overseer>> counters_;
  std::mutex mutex_;
  std::vector<RankNews> news_;
};

}  // namespace netweave
