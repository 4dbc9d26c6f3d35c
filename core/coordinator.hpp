#pragma once

#include <cstdint>
#include <optional>

#include "core/units.hpp"

namespace netweave {

// Why a run stops.
enum class StopCause : std::uint8_t { out_of_events, no_progress, time_limit, interrupted };

// Something that acts on a run as a whole, such as a change of routes or a sample of all links. It
// acts on the calling thread, while the engines stand still.
class Coordinator {
 public:
  virtual ~Coordinator() = default;

  // When the coordinator acts next, or kForever for never. The time must not depend on threads.
  [[nodiscard]] virtual Time next_time() const = 0;
  // Called at next_time(), when all earlier events have run and none of that instant has. It may
  // end the run by returning a cause.
  virtual std::optional<StopCause> act(Time now) = 0;
};

}  // namespace netweave
