#pragma once

#include <array>
#include <vector>

#include "core/ids.hpp"
#include "core/results/workload_records.hpp"

namespace netweave {

// The communication on the chain of waits that led to some point, by Parallelism.
using Exposure = std::array<Time, kParallelismNames.size()>;

// Where ranks wait for others: a collective, a message, or the end of the job.
struct Meeting {
  Time last = kNever;       // when the last peer came
  Time free_last = kNever;  // the same on a free network
  Exposure exposure = {};   // of that peer
  std::uint32_t last_rank = 0;
  std::uint32_t first_held = kNoId;  // of the ranks that the replay holds until all have come
};

// What a first pass over the logs finds of a meeting.
struct MeetingPlan {
  Time last_arrival = kNever;
  Time first_end = kForever;   // of the waits for it
  std::uint32_t arrivals = 0;  // that are yet to be replayed
  std::uint32_t waits = 0;     // likewise
  std::uint32_t place = kNoId;

  // Whether some rank leaves before another comes, so that what it sees depends on the order.
  [[nodiscard]] bool is_staggered() const { return first_end <= last_arrival; }
};

// Keeps a meeting only from its first arrival to its last wait, as few are under way at once.
class OpenMeetings {
 public:
  // The reference lasts until another meeting is opened.
  Meeting& open(MeetingPlan& plan) {
    if (plan.place != kNoId) return meetings_[plan.place];
    if (spare_.empty()) {
      plan.place = static_cast<std::uint32_t>(meetings_.size());
      return meetings_.emplace_back();
    }
    plan.place = spare_.back();
    spare_.pop_back();
    return meetings_[plan.place] = {};
  }

  void end_wait(MeetingPlan& plan) {
    if (--plan.waits == 0) spare_.push_back(plan.place);
  }

 private:
  std::vector<Meeting> meetings_;
  std::vector<std::uint32_t> spare_;
};

}  // namespace netweave
