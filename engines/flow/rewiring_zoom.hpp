#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "engines/flow/zoom.hpp"
#include "net/circuits/circuit_table.hpp"

namespace netweave {

// Runs everything as packets around each change of the circuits. Connections then move to other
// paths, are reordered or wait in the dark, and their controls remember it. No trial on a fabric
// that stays as it is shows that. Traffic that meets a change as fluid gets a warning.
// NOLINTNEXTLINE(misc-multiple-inheritance): the bases hold no state
class RewiringZoom final : public Coordinator, public StrandWatcher {
 public:
  // The network must have trials. The zoom must have no span of its own, or else be null.
  RewiringZoom(FluidNetwork& network, const CircuitTable& circuits, Zoom* zoom);

  [[nodiscard]] Time next_time() const override { return next_look_; }
  std::optional<StopCause> act(Time now) override;
  [[nodiscard]] std::optional<std::string> warning() const;

  void on_start(StrandId id, const Onset& onset) override;
  void on_end(StrandId id) override;
  void on_epoch_end() override;
  void on_epoch_begin() override;

 private:
  struct Meeting {
    std::uint32_t workload;
    Time time;
  };

  [[nodiscard]] bool meets_lasting_outage(StrandId id) const;
  [[nodiscard]] bool is_over(Time now) const;
  void try_to_open(Time now);
  void close(Time now);

  FluidNetwork& network_;
  const CircuitTable& circuits_;
  Zoom* zoom_;
  std::vector<Period> dark_;   // ascending and apart
  std::vector<Period> spans_;  // likewise; in which packets should run
  Time next_look_ = kForever;
  bool is_open_ = false;
  bool must_close_ = false;
  double hops_left_;
  double hops_begun_ = 0;  // about what the transfers in the open zoom will have cost
  std::unordered_map<StrandId, std::uint64_t> routes_before_;
  std::unordered_map<StrandId, Meeting> met_;  // those in the open zoom that have met a change
  // By workload, for those whose controls have yet to recover from one.
  std::unordered_map<std::uint32_t, Meeting> unsettled_;
  Time settles_at_ = 0;
  std::optional<Meeting> first_as_fluid_;
};

}  // namespace netweave
