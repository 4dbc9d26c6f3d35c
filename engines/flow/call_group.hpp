#pragma once

#include <array>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "core/results/run_records.hpp"
#include "engines/flow/fluid_network.hpp"

namespace netweave {

class CallGroup;
class FlowCaller;

// Runs a group's calls in place of the fluid, as a zoom does.
class CallRunner {
 public:
  virtual ~CallRunner() = default;
  // The rank has made its next call, and ended the one before. The runner must answer with
  // CallGroup::end_rank().
  virtual void begin(CallGroup& group, Rank rank, const Transfer& transfer) = 0;
};

// One group's calls, which run one after another. A call becomes a strand when its last rank has
// begun it. Its ranks end as they did in its trial.
class CallGroup final : private StrandOwner {
 public:
  // A kind of call, with what its connections' rows need.
  struct Repeated {
    Transfer transfer;
    bool has_plan = false;
    std::int64_t ended = 0;
    Time first_start = kNever;
    Time last_finish = kNever;
  };

  CallGroup(std::uint32_t workload, GroupRef group);

  void seat(Rank rank, FlowCaller& caller) { seats_[rank].caller = &caller; }
  void connect(FluidNetwork& network) { network_ = &network; }

  void call(Rank rank, const Call& call, std::uint32_t ticket);
  [[nodiscard]] std::string waiting_for(Rank rank) const;
  [[nodiscard]] std::vector<CollectiveRecord> records() const;

  void add_replays(ReuseTotals& totals) const;

  [[nodiscard]] std::uint32_t workload() const { return workload_; }
  [[nodiscard]] const GroupRef& ref() const { return group_; }
  [[nodiscard]] const std::map<Call, Repeated>& repeated() const { return repeated_; }
  // The first call that has not ended, if all its ranks have begun it; otherwise kNoId.
  [[nodiscard]] StrandId strand() const { return strand_; }
  // When the rank began that call.
  [[nodiscard]] Time begun_at(Rank rank) const { return open_call(closed_).begun_at[rank]; }
  [[nodiscard]] bool has_ended_first(Rank rank) const { return seats_[rank].ended > closed_; }

  // Leaves the calls to `runner` from now on, and tells it of the ranks that have begun one. The
  // call that is a strand goes on as fluid, unless the caller `has_strand`.
  void hand_over(CallRunner& runner, bool has_strand);
  // `progress` is that of the first call that has not ended.
  void take_back(double progress);
  void end_rank(Rank rank);

 private:
  struct Seat {
    FlowCaller* caller = nullptr;
    std::uint32_t made = 0;
    std::uint32_t ended = 0;
    Time ended_at = 0;
  };
  struct Open {
    Call call;
    Repeated* repeated = nullptr;
    bool has_plan = false;
    Rank begun = 0;
    Rank ended = 0;
    Time longest_pause = 0;
    std::vector<Time> begun_at = {};
    std::vector<std::uint32_t> tickets = {};
  };
  struct Times {
    const Repeated* repeated;
    Time start;
    Time last_start = kNever;
    Time finish = kNever;
    float skipped = 1;
  };

  Open& open_call(std::uint32_t index) { return open_[index & open_mask_]; }
  [[nodiscard]] const Open& open_call(std::uint32_t index) const {
    return open_[index & open_mask_];
  }
  void open(const Call& call);
  Repeated& repeated_for(const Call& call);
  [[nodiscard]] bool is_run_outside(std::uint32_t index) const;
  void begin(Rank rank, bool is_being_called);
  void end(Rank rank, bool is_being_called);
  void start_strand();
  void close();
  void on_goal(StrandId id) override;

  FluidNetwork* network_ = nullptr;
  std::vector<Seat> seats_;
  std::vector<Open> open_;  // a ring, which keeps its elements' storage
  std::deque<Times> times_;
  std::uint32_t open_mask_ = 0;
  std::uint32_t opened_ = 0;
  std::uint32_t closed_ = 0;  // how many calls have ended on all ranks
  StrandId strand_ = kNoId;
  Time last_finish_ = kNever;
  CallRunner* runner_ = nullptr;
  std::uint32_t first_outside_ = 0;
  // Most groups make a few kinds of call, which are found here without a search.
  std::array<std::pair<Call, Repeated*>, 4> recent_ = {};
  std::uint32_t workload_;
  GroupRef group_;
  std::map<Call, Repeated> repeated_;
};

}  // namespace netweave
