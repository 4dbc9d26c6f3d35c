#pragma once

#include "engines/packet/world.hpp"
#include "engines/results.hpp"

namespace netweave {

class Reuse;

// Why the kernel was stopped, and where.
struct Ending {
  enum class Cause : std::uint8_t { out_of_events, no_progress, time_limit, interrupted };

  Cause cause = Cause::out_of_events;
  Time time = 0;
  std::vector<std::string> deadlock;
  std::int64_t packets_on_links = 0;
};

// Drives the kernel until the run ends, streaming telemetry, events and probes on the way.
Ending run_world(World& world, int threads, RunObserver& observer, Reuse* reuse = nullptr);

}  // namespace netweave
