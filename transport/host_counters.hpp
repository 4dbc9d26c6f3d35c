#pragma once

#include <vector>

#include "core/settings.hpp"

namespace netweave {

// What hosts count of the packets that they receive.
struct HostCounters {
  // Returns the outputs that the section `transport` declares.
  static std::vector<Output> outputs() {
    return {{"packets.cnps", Unit::none, "Congestion notification packets that receivers sent"},
            {"packets.reordered", Unit::none, "Data packets that arrived after a later one"},
            {"packets.needless_resends", Unit::none, "Data packets that arrived a second time"}};
  }
  static HostCounters of(const Settings& transport) {
    return {transport.counter("packets.cnps"), transport.counter("packets.reordered"),
            transport.counter("packets.needless_resends")};
  }

  Counter notifications;
  Counter reordered;
  Counter duplicates;
};

}  // namespace netweave
