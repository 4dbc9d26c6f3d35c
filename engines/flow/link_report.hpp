#pragma once

#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "core/results/run_observer.hpp"
#include "core/results/run_records.hpp"
#include "engines/flow/strands.hpp"
#include "engines/packet/link_sampler.hpp"
#include "engines/packet/telemetry_sampler.hpp"

namespace netweave {

// What a flow run says of its links: their bytes from the fluid and, in a zoom, all that its
// packets show.
class LinkReport final : private RunObserver {
 public:
  // No link changes before the time that `next_change` gives.
  LinkReport(World& world, Strands& strands, Scheduler& scheduler, RunObserver& observer,
             std::function<Time()> next_change);

  [[nodiscard]] Coordinator& sampler() { return sampler_; }

  // `is_zoomed` is by link. The testbed must last until end_zoom().
  void begin_zoom(Testbed& testbed, const std::vector<bool>& is_zoomed, Time now);
  // Pauses that last are ended with it, unless it is the run that ends.
  void end_zoom(Time now, bool ends_pauses);
  // To be called before strands are set back. Their links then stand still until they have made up
  // for that.
  void keep_totals() { least_totals_ = fluid_totals(); }
  // Passes the faults' and the zoom's events up to that time to the observer.
  void stream_events(Time until);

  // The records must hold the links.
  void finish(RunRecords& records);

 private:
  struct Zoomed {
    Testbed* testbed;  // null once the zoom is over
    std::optional<LinkSampler> sampler;
    Period span;
    std::vector<LinkId> links = {};
    // In the order of `links`. The first holds the packets' totals at the start, and later those of
    // the span.
    std::vector<LinkTotals> totals = {};
    std::vector<Bytes> fluid_bytes_before = {};
    std::vector<Bytes> sampled_before = {};
    std::vector<Bytes> longest_queues = {};
    std::set<std::pair<LinkId, std::int8_t>> paused = {};  // with the class
    std::vector<LinkEvent> events = {};                    // that have yet to be passed on
  };

  std::vector<Bytes> fluid_totals();
  void take_packet_events(Time until);
  void mark_pauses(LinkEventKind kind, Time time);
  LinkSamples sample(Time end);
  LinkSamples sample_packets(Time end);
  [[nodiscard]] LinkTotals packet_totals(LinkId link, Time now) const;
  void on_telemetry(const TelemetryRow& row) override;

  World& world_;
  Strands& strands_;
  Scheduler& scheduler_;
  RunObserver& observer_;
  std::vector<Bytes> sampled_;  // by link, the fluid's totals at the last sample
  std::vector<Bytes> least_totals_;
  bool has_backlog_ = false;  // of bytes that wait for a later row
  bool is_finished_ = false;
  std::optional<Zoomed> zoomed_;
  TelemetrySampler sampler_;
};

}  // namespace netweave
