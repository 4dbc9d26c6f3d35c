#pragma once

#include "core/units.hpp"

namespace netweave {

// What a transport's defaults scale with.
struct TransportFacts {
  Bytes mtu = 0;        // payload
  Bytes packet = 0;     // a full one on the wire, before any telemetry
  Time round_trip = 0;  // of the fabric's longest route, unloaded
  Rate fastest_host = 0;
  Rate slowest_link = 0;
  int most_switches = 0;  // on a route
  double oversubscription = 1;
  bool switches_trim = false;
  bool switches_mark = false;
  bool switches_reorder = false;  // ever
  bool switches_spray = false;    // packet by packet
};

// What differs between the connections of one transport.
struct ConnectionFacts {
  Rate line_rate = 0;
  Bytes packet = 0;  // a full one on the wire, with its telemetry
  Time now = 0;
};

}  // namespace netweave
