#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "workloads/workload.hpp"

// Traffic that is known in full before the run: what every flow reader and generator produces.
namespace netweave {

struct Flow {
  HostId src = 0;
  HostId dst = 0;
  Bytes size = 0;
  Time start = 0;  // after the workload's own start
  std::optional<int> traffic_class = {};
  // A later flow that is the next message on this one's connection.
  std::uint32_t next = kNoId;
  // Indices into Traffic::triggers. Waiting for one takes the place of `start`.
  std::uint32_t waits_for = kNoId;
  std::uint32_t on_acknowledged = kNoId;
  std::uint32_t on_delivered = kNoId;
  std::int64_t label = -1;  // see ConnectionRequest
};

struct Trigger {
  std::int64_t id = 0;  // as the file calls it
  // The activation that starts all waiting flows. Without one, each starts the next flow.
  std::optional<std::int64_t> fires_at = {};
};

struct Traffic {
  std::vector<Flow> flows;
  std::vector<Trigger> triggers = {};
  std::vector<FailedLink> failed_links = {};
};

// Connects the flows in their order and attaches the agents that send them.
std::unique_ptr<Workload> launch(Traffic traffic, const Settings& settings, Network& network);

}  // namespace netweave
