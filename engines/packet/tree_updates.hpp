#pragma once

#include <functional>

#include "core/coordinator.hpp"
#include "net/fabric.hpp"
#include "transport/connection.hpp"

namespace netweave {

// Moves connections to the trees that replace theirs, as the times for that come. The sources then
// send again every message that some host of the tree has yet to finish.
class TreeUpdates final : public Coordinator {
 public:
  // The table and the fabric must outlive it. `note_timer` is told of each host that has set one.
  TreeUpdates(ConnectionTable& table, const Fabric& fabric,
              std::function<void(NodeId)> note_timer = {})
      : table_(table), fabric_(fabric), note_timer_(std::move(note_timer)) {}

  [[nodiscard]] Time next_time() const override;
  std::optional<StopCause> act(Time now) override;
  // The earlier of `next_event` and the next rebuild, if any message waits for one. A tree that has
  // lost a packet may have no event of its own left.
  [[nodiscard]] Time awaited_before(Time next_event) const;

 private:
  void replace(Tree& old, Time now);

  ConnectionTable& table_;
  const Fabric& fabric_;
  std::function<void(NodeId)> note_timer_;
};

}  // namespace netweave
