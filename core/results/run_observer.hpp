#pragma once

#include <optional>
#include <span>

#include "core/recorder.hpp"
#include "core/results/link_counters.hpp"
#include "core/results/link_samples.hpp"
#include "core/results/probe.hpp"
#include "core/results/traced_packet.hpp"
#include "core/results/workload_records.hpp"

namespace netweave {

struct TelemetryRow {
  Time start = 0;
  Time end = 0;
  const LinkSamples& links;  // numbered as in RunRecords::links
  // If this list is given, only its links had packets, and of the others only tx_bytes is known.
  // All rows of a run have it, or none.
  std::optional<std::span<const LinkId>> with_packets = {};
};

struct Progress {
  Time now = 0;
  double fraction = 0;  // share of the work or of the stop time, whichever is larger
};

// Takes what streams out of a run, always on the thread that called Simulation::run. An exception
// from it ends the run and reaches that caller.
class RunObserver {
 public:
  virtual ~RunObserver() = default;

  virtual void on_telemetry(const TelemetryRow& /*row*/) {}
  // Events and samples come in batches, in time order.
  virtual void on_events(std::span<const LinkEvent> /*events*/) {}
  virtual void on_probes(std::span<const ProbeSample> /*samples*/) {}
  virtual void on_packets(std::span<const TracedPacket> /*packets*/) {}
  virtual void on_series(const NamedOutput& /*series*/, std::span<const SeriesSample> /*samples*/) {
  }
  // The next rows of a table that an engine describes itself. It gets no column `workload`.
  virtual void on_rows(const RecordTable& /*rows*/) {}
  // Called many times a second. Returning false interrupts the run.
  virtual bool on_progress(const Progress& /*progress*/) { return true; }
};

}  // namespace netweave
