#pragma once

#include <memory>

#include "core/recorder.hpp"
#include "engines/cluster.hpp"
#include "engines/packet/fabric_engine.hpp"

namespace netweave {

// Simulates whole calls and messages, which share the links as a fluid would. What they cost comes
// from short runs on the packet engine's devices. Both arguments must outlive it. Its prepare()
// throws a Refused for a scenario that only packets can model.
std::unique_ptr<FabricEngine> make_flow_engine(Cluster& cluster, Recorder& recorder);

}  // namespace netweave
