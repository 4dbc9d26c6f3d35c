#pragma once

#include <functional>
#include <optional>

#include "engines/packet/link_sampler.hpp"
#include "engines/packet/telemetry_sampler.hpp"

namespace netweave {

// Samples the links of a packet run. Only the first MPI rank cuts rows, and the others send it the
// samples that it asks for.
class LinkTelemetry final : public Coordinator {
 public:
  // All ranks call `next_change` together; see TelemetrySampler. The references must outlive it.
  LinkTelemetry(const Settings& scenario, Fabric& fabric, const Kernel& kernel,
                RunObserver& observer, std::function<Time()> next_change);

  [[nodiscard]] Time next_time() const override { return next_time_; }
  std::optional<StopCause> act(Time now) override;
  void finish(Time end);

 private:
  // From the first rank: the end of a sample to take or, once it needs no more, its next time.
  struct Order {
    bool wants_sample = false;
    Time time = 0;
  };

  // Runs `step` on the first rank, while the others follow its orders.
  void lead(const std::function<void(TelemetrySampler&)>& step);
  // Only the first rank gets the row.
  LinkSamples sample_all(Time end);

  Ranks ranks_;
  LinkSampler links_;
  std::function<Time()> find_next_change_;
  Time next_change_ = 0;
  Time next_time_ = kForever;
  std::optional<TelemetrySampler> sampler_;  // only on the first rank
};

}  // namespace netweave
