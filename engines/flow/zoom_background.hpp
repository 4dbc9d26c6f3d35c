#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "engines/flow/fluid_network.hpp"
#include "engines/flow/lockstep.hpp"

namespace netweave {

// Puts the rest of the traffic on a zoom's links. A strand that stays fluid sends a paced stream on
// each of its connections that crosses one of them.
class ZoomBackground {
 public:
  // `is_zoomed` is by link. All four must outlive it.
  ZoomBackground(FluidNetwork& network, Testbed& testbed, Lockstep& lockstep,
                 const std::vector<bool>& is_zoomed)
      : network_(network), testbed_(testbed), lockstep_(lockstep), is_zoomed_(is_zoomed) {}

  // Starts the strand's streams, or gives them its new pace.
  void update(StrandId id);
  void stop(StrandId id);
  void forget_routes() { crosses_.clear(); }

 private:
  struct Sending {
    double speed = 0;
    std::vector<std::pair<std::uint32_t, Payload>> streams = {};
  };

  [[nodiscard]] bool crosses(const Footprint& footprint) const;
  bool crosses(ConnectionId connection);
  std::uint32_t stream_for(ConnectionId connection);

  FluidNetwork& network_;
  Testbed& testbed_;
  Lockstep& lockstep_;
  const std::vector<bool>& is_zoomed_;
  std::unordered_map<ConnectionId, bool> crosses_;
  std::unordered_map<ConnectionId, std::uint32_t> streams_;
  std::unordered_map<StrandId, Sending> sending_;
};

}  // namespace netweave
