#pragma once

#include <optional>

#include "core/kernel/kernel.hpp"
#include "net/header.hpp"
#include "net/scheduled/reachability.hpp"

// What the switches of a scheduled fabric share, and what they tell each other.
namespace netweave {

struct ScheduledOptions {
  Bytes credit;
  std::optional<Bytes> window;
  ClassMask unscheduled;
  bool has_voqs_by_port;
  Time reassembly_timeout;
  Counter credits;
  Counter timeouts;
  Counter peak_voq;
  Counter peak_reassembly;

  // What a port sends from giving a credit until the data comes, with room for two bursts.
  [[nodiscard]] Bytes round_trip(const ScheduledLayout& layout, Rate rate,
                                 Bytes largest_packet) const {
    return bytes_in(2 * layout.longest_crossing(), rate) + (2 * (credit + largest_packet));
  }
};

// Of one set of devices.
struct ScheduledDomain {
  ScheduledDomain(const ScheduledOptions& given, const ScheduledLayout& places,
                  const Partition& processes, std::span<const LinkFault> faults, Time delay)
      : options(given), layout(places), partition(processes), reachability(places, faults, delay) {}

  const ScheduledOptions& options;
  const ScheduledLayout& layout;
  const Partition& partition;
  Reachability reachability;
};

// A virtual output queue, as both of its ends know it.
struct VoqName {
  NodeId ingress;
  std::uint32_t index;  // among that leaf's
  NodeId egress;
  PortId exit;
  std::uint8_t traffic_class;
};

// The header of a packet's cells.
struct CellTag {
  VoqName voq;
  std::uint32_t target;
  std::uint32_t number;  // of the packet in its VOQ; it wraps
  std::uint32_t bytes;   // for which it spent credit, which trimming does not change
};
extern const HeaderField<CellTag> kCellTag;

// Control cells go first on every link, so they are posted from end to end with the delay of an
// idle fabric. Requests and credits are running totals, which in hardware make good a lost one.
struct ControlCell {
  enum class Kind : std::uint8_t { request, credit, timeout };

  Kind kind;
  VoqName voq;
  std::uint32_t number = 0;  // of the packet that has timed out
  Bytes bytes = 0;           // the total so far, or that packet's
  Time crossing = 0;         // of a request, for the way back
};

// The kernel orders arrivals by their port, so each switch has two numbers of its own above those
// of the real ports, for its timeouts and its other cells.
inline constexpr PortId kLastControlPort = 0xffff;
inline constexpr std::size_t kControlPortsOfASwitch = 2;

}  // namespace netweave
