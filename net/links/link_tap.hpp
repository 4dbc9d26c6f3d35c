#pragma once

#include "net/packet.hpp"

namespace netweave {

// A packet's start on a link.
struct Transmission {
  Time time = 0;
  LinkId link = 0;
  Bytes link_bytes = 0;
  bool is_injection = false;  // data that is leaving its source for the first time
};

// Is told of every transmission, on the thread that runs the sender. So no two threads report the
// same link within a window.
class LinkTap {
 public:
  virtual ~LinkTap() = default;
  virtual void count(const Packet& packet, const Transmission& transmission, int thread) = 0;
};

}  // namespace netweave
