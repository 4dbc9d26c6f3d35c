#pragma once

#include "core/engine.hpp"

namespace netweave {

struct World;

// An engine whose traffic crosses the fabric. Every run has exactly one, which also reports the
// fabric's nodes and links.
class FabricEngine : public Engine {
 public:
  // The devices and connections, sized for the workloads. They exist after prepare().
  [[nodiscard]] virtual const World& world() const = 0;
};

}  // namespace netweave
