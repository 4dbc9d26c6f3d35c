#pragma once

#include <cstdint>
#include <optional>

#include "core/settings.hpp"
#include "net/topology.hpp"

namespace netweave {

// A second base for a SwitchArchitecture in which data waits in virtual output queues (VOQs) at its
// first switch. It tells the flow engine that the links beyond are shared by VOQ, not by flow.
class IngressQueues {
 public:
  // A key that keeps a lone VOQ below its port's rate.
  struct Throttle {
    Settings section;
    const char* key;
    Bytes least;  // the value that would not
  };

  virtual ~IngressQueues() = default;

  // Tells apart the VOQs of one last port and class, by the link into their first switch. It
  // returns nothing for a class that does not wait in them.
  [[nodiscard]] virtual std::optional<std::uint32_t> queue_of(const Link& entry,
                                                              unsigned traffic_class) const = 0;
  [[nodiscard]] virtual bool is_member(NodeId node) const = 0;
  [[nodiscard]] virtual std::optional<Throttle> throttle(Bytes largest_packet) const = 0;
};

}  // namespace netweave
