// The part of Switch for derived switches that keep packets aside from their ports' queues.
#include <algorithm>

#include "net/switch/switch.hpp"

namespace netweave {

bool Switch::passes_programs(Packet& packet, Source from, PortId to, Time now) {
  return !steers_ || steer(packet, from, {&to, 1}, now).has_value();
}

bool Switch::admit_aside(Packet& packet, Source from, PortId to, Bytes queued, Time now) {
  if ((paused_classes_ & class_bit(packet.traffic_class)) != 0)
    return admit_to_hold(packet, from, to, now);
  if (buffer_.admit_lossy<Models::any>(packet, to, queued, in_cells(packet), now)) return true;
  shed(packet, from, to, now);
  return false;
}

void Switch::admit_regardless(const Packet& packet, Source from) {
  if ((paused_classes_ & class_bit(packet.traffic_class)) != 0) {
    buffer_.force_lossless(from.port, from.lane, in_cells(packet));
  } else {
    buffer_.release_lossy(-in_cells(packet));
  }
}

void Switch::queue_from_aside(Packet& packet, Source from, PortId to, FineInstant now) {
  Port& port = ports_[to];
  if (port.free_at <= now.time) {
    port.free_lead = port.free_at < now.time ? now.lead : std::min(port.free_lead, now.lead);
    port.free_at = now.time;
  }
  const ClassMask bit = class_bit(packet.traffic_class);
  if ((details_[to].discarding & bit) == 0) {
    queue_admitted(packet, from, to, now.time);
    return;
  }
  if ((paused_classes_ & bit) == 0) {
    buffer_.release_lossy(in_cells(packet));
  } else {
    buffer_.release_lossless(from.port, from.lane, in_cells(packet));
    if ((details_[from.port].pausing_peer & class_bit(from.lane)) != 0 &&
        buffer_.may_resume<Models::any>(from.port, from.lane, now.time))
      set_peer_paused(from.port, from.lane, false, now.time);
  }
  discard(packet, from, to, now.time, DropCause::watchdog);
}

void Switch::add_backlog(PortId port, unsigned traffic_class, Bytes change, Time now) {
  queue_at(port, traffic_class).bytes += change;
  ports_[port].queue_bytes += change;
  Bytes& peak = details_[port].peak_queue_bytes;
  peak = std::max(peak, ports_[port].queue_bytes);
  for (SwitchProgram* observer : programs_.observers)
    observer->on_backlog(port, traffic_class, change, now);
}

}  // namespace netweave
