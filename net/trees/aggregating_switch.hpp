#pragma once

#include <optional>

#include "net/switch/switch.hpp"
#include "net/trees/slot_pool.hpp"
#include "net/trees/tree.hpp"

namespace netweave {

// A switch that trees pass through. It takes their packets in as they arrive, whatever its queues
// hold, so no tree adds a link to a cycle of waits.
class AggregatingSwitch : public Switch {
 public:
  // `trees` must outlive it.
  AggregatingSwitch(Wiring wiring, const SwitchModel& model, const SwitchPlan& plan,
                    const Routes& routes, const TrafficFacts& traffic, std::uint64_t seed,
                    const TreeTable& trees);

  void on_arrival(Arrival& arrival) override;
  void on_timer(Time now, std::uint8_t kind, std::uint32_t index) override;

 protected:
  enum TreeTimer : std::uint8_t { kAdded = kFirstDerivedTimer, kSumArrived, kFirstAtpTimer };

  // When enough of the packet is here for every port of the vertex to stream it out.
  Time streamable_at(const TreeVertex& vertex, const Arrival& arrival);

  const TreeTable& trees_;

 private:
  using Slot = SlotPool::Slot;

  // The packet number of one vertex that is being worked on.
  struct Step {
    const TreeVertex& vertex;
    const Tree& tree;
    SlotPool& pool;
    std::int64_t number;
    FineInstant now;
    // Where the arrival came in, until its buffer is given back or handed to a copy.
    std::optional<Source> from;

    [[nodiscard]] Slot& slot() const { return pool[number]; }
  };
  struct VertexState {
    SlotPool pool;
    ByteClock fastest;  // of the vertex's ports
    bool is_used = false;
  };
  struct Deferred {
    std::uint32_t vertex;
    std::int64_t number;
  };

  VertexState& state_of(const TreeVertex& vertex);
  void defer(const Step& step, TreeTimer timer, Time time);
  void on_contribution(Step& step, const Arrival& arrival);
  void on_repeat(Step& step, std::uint32_t branch);
  void on_added(Step& step);
  void on_sum_from_above(Step& step, const Arrival& arrival);
  void on_sum(Step& step);
  void on_receipt(Step& step, std::uint32_t branch);
  void on_all_receipts(Step& step);
  void on_release(Step& step);
  void copy_down(Step& step);
  void send_to(const Step& step, const TreeAddress& address, PacketKind kind,
               Source from = {kOwnPort, 0});
  static void free_slots(const Step& step);

  std::vector<VertexState> vertex_states_;
  // Those that wait for their timer, whose index is a place here.
  std::vector<Deferred> deferred_;
  std::vector<std::uint32_t> free_places_;
};

}  // namespace netweave
