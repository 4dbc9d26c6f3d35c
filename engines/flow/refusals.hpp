#pragma once

#include <optional>
#include <string>

#include "core/error.hpp"
#include "engines/cluster.hpp"
#include "engines/packet/world.hpp"

namespace netweave {

// Names something in a scenario that only the packet engine can model.
class Refused : public InputError {
 public:
  // `reason` is a clause about the key, such as "needs every packet".
  Refused(const Settings& section, std::string_view key, const std::string& reason);

  // The place, the key and the reason, without any advice.
  [[nodiscard]] const std::string& cause() const { return cause_; }

 private:
  explicit Refused(std::string cause);

  std::string cause_;
};

// Looks at the scenario's keys and faults, before any workload is made.
void refuse_keys(const Cluster& cluster);
// The refusal for groups that could overfill a switch's ATP slots, if any could.
std::optional<Refused> crowded_slots(const World& world);
// The fluid has no limit on what a VOQ may have under way.
void refuse_throttled_queues(const World& world);
// Looks at the routes that the traffic will take, for a cycle in which lossless queues could wait
// for each other. It goes through all the changes of the routes.
void refuse_cyclic_routes(const World& world);

}  // namespace netweave
