#pragma once

#include <functional>
#include <vector>

#include "core/coordinator.hpp"
#include "core/results/run_observer.hpp"
#include "core/settings.hpp"

namespace netweave {

struct World;

// Throws an InputError where the workloads would fill more cells than the limit at a fixed
// interval.
void check_telemetry_size(const World& world);

// Cuts the links' counters into rows at exact interval ends. A span in which no link does anything
// becomes one row, and an automatic interval doubles as rows pile up, so a file stays small.
// A fixed interval doubles only at the limit of cells. Each new interval is noted in the scenario's
// findings.
class TelemetrySampler final : public Coordinator {
 public:
  // Returns what has happened from the previous call until that time.
  using Sample = std::function<LinkSamples(Time)>;

  // No link changes before the time that `next_change` gives. An automatic interval starts at about
  // a hundredth of `least_duration`, if the run is known to take that long.
  TelemetrySampler(const Settings& scenario, std::size_t links, RunObserver& observer,
                   Sample sample, std::function<Time()> next_change, Time least_duration = 0);

  // Ends the present row. An automatic interval then starts again from its shortest, or else goes
  // back to the length that it had before that.
  void refine(bool is_fine, Time now);

  // Returns kForever when telemetry is off.
  [[nodiscard]] Time next_time() const override { return next_cut_; }
  std::optional<StopCause> act(Time now) override;
  // Of the row that is being gathered.
  [[nodiscard]] Time row_start() const { return start_; }
  void finish(Time end);

 private:
  // Returns whether anything happened.
  bool take_sample(Time end);
  // Whether the sample, which ends at `end`, only carries on the queues and pauses of the last.
  [[nodiscard]] bool is_frozen(const LinkSamples& sample, Time end) const;
  void amend_held(Time end);
  void emit(Time end, const LinkSamples& row);
  void emit_held(Time until);
  void emit_idle(Time end);
  void double_the_interval();
  void set_next_cut();
  void cut(Time now);

  Settings scenario_;
  Sample read_links_;
  RunObserver& observer_;
  std::function<Time()> next_change_;
  Time interval_ = 0;
  std::pair<Time, std::int64_t> before_refining_;  // the interval, and the rows to its doubling
  std::int64_t rows_per_doubling_ = 0;
  std::int64_t rows_to_doubling_ = 0;
  Time start_ = 0;  // of the interval being counted
  Time next_cut_ = kForever;
  Time emitted_until_ = 0;
  // The last busy row is held back, because the run may turn out to have ended inside it.
  LinkSamples held_;
  Time held_end_ = kNever;
  // The following rows in which nothing moved are held back too. They differ only in their ends.
  LinkSamples frozen_;
  std::vector<Time> frozen_ends_;
};

}  // namespace netweave
