#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "core/results/run_records.hpp"
#include "engines/flow/fluid_network.hpp"
#include "engines/flow/stretch_log.hpp"

namespace netweave {

// Repeats a few stretches of the run as packets, to find how far off the fluid is. They are spread
// evenly over the bytes that leave their servers, and change nothing in it.
// NOLINTNEXTLINE(misc-multiple-inheritance): the bases hold no state
class Checks final : public StrandWatcher, private EventHandler {
 public:
  // The network must have trials.
  Checks(FluidNetwork& network, Scheduler& scheduler, std::int64_t count);

  // Ends the check that is under way.
  void finish();
  // The likely bound on the relative error of any workload's time; nothing if no check was made.
  [[nodiscard]] std::optional<double> error(const RunRecords& records) const;

  void on_start(StrandId id, const Onset& onset) override;
  void on_end(StrandId id) override;
  void on_epoch_end() override { finish(); }

 private:
  enum Event : std::uint8_t { kBegin, kLook };

  struct Evidence {
    std::vector<double> deviations;  // for each check, the packets' time over the fluid's, less one
    // The summed times of its transfers, and the part that rests on more than arithmetic: what
    // trials and sharing added or took, and all time on lossy links.
    double time = 0;
    double uncertain_time = 0;
  };

  [[nodiscard]] bool is_of_interest(StrandId id) const;
  [[nodiscard]] double bytes_of_interest(const Transfer& transfer) const;
  [[nodiscard]] double hops_allowed() const;
  void begin();
  void look();
  void check_one_encounter(StrandId focus);
  void add(const Comparisons& comparisons);
  void on_event(std::uint32_t event, std::uint32_t serial) override;

  FluidNetwork& network_;
  Scheduler& scheduler_;
  std::int64_t count_;
  bool has_network_traffic_ = false;
  double bytes_between_ = 0;
  double bytes_started_ = 0;
  std::int64_t scheduled_ = 0;
  std::int64_t waiting_ = 0;  // checks that are due, for traffic to look at
  std::optional<StretchLog> log_;
  std::uint32_t look_serial_ = 0;
  std::vector<Evidence> evidence_;  // by workload
};

}  // namespace netweave
