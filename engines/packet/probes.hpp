#pragma once

#include <unordered_map>
#include <vector>

#include "core/results/run_observer.hpp"
#include "net/fabric.hpp"
#include "transport/nic.hpp"

namespace netweave {

// Switches on the probes that a scenario asks for, and gathers what they sample.
class Probes {
 public:
  Probes(const Settings& scenario, ConnectionTable& table, const Fabric& fabric);
  // Passes on the samples since the last call.
  void stream(RunObserver& observer);

 private:
  const ConnectionTable& table_;
  Ranks ranks_;
  std::vector<Nic*> nics_;
  std::unordered_map<ConnectionId, std::uint32_t> row_of_;
  std::vector<ProbeSample> batch_;
};

}  // namespace netweave
