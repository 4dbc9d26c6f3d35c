#pragma once

#include <vector>

#include "core/ids.hpp"
#include "core/kernel/bell.hpp"

namespace netweave {

// A packet's start on a link.
struct Transmission {
  Time time = 0;
  LinkId link = 0;
  ConnectionId connection = 0;
  std::uint32_t link_bytes = 0;
  std::uint32_t fresh_bytes = 0;  // on the wire, if this is data that leaves its source only now
  bool carries_data = false;
};

// Makes the devices log every transmission. It may change only between windows.
struct LinkTap {
  std::vector<std::uint32_t> owner_of;    // by connection
  std::vector<std::uint8_t> is_alarming;  // by owner
  std::vector<std::uint32_t> watchers;    // by link
  // Rung, `delay` ahead, for an alarming owner's packet on a link that has watchers.
  Bell* bell = nullptr;
  Time delay = 0;
};

}  // namespace netweave
