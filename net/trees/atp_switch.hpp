#pragma once

#include "net/trees/aggregating_switch.hpp"

namespace netweave {

// A switch that ATP's trees pass through, with one pool of slots for all of them.
class AtpSwitch final : public AggregatingSwitch {
 public:
  // `trees` must outlive it.
  AtpSwitch(Wiring wiring, const SwitchModel& model, const SwitchPlan& plan, const Routes& routes,
            const TrafficFacts& traffic, std::uint64_t seed, const TreeTable& trees);

  void on_arrival(Arrival& arrival) override;
  void on_timer(Time now, std::uint8_t kind, std::uint32_t index) override;

 private:
  static constexpr std::uint8_t kReady = kFirstAtpTimer;

  // Names one sum.
  struct Tag {
    std::uint32_t tree = kNoId;
    std::uint32_t sequence = 0;
    std::int16_t group = 0;

    bool operator==(const Tag&) const = default;
  };
  struct Aggregator {
    Tag tag;
    std::uint32_t value = 0;
    std::uint64_t bitmap = 0;
    bool is_marked = false;
  };
  // A packet at its vertex.
  struct Visitor {
    Packet packet;
    AtpHeader header;
    const TreeVertex& vertex;
    const Tree& tree;
    const AtpTree& atp;

    [[nodiscard]] Tag tag(std::int16_t group) const {
      return {vertex.tree, packet.sequence, group};
    }
  };

  void handle(const Packet& packet, FineInstant now);
  void climb(Visitor& visitor, FineInstant now);
  void descend(const Visitor& visitor, FineInstant now);
  // Returns whether the packet goes on, with all that its slot holds if it has one.
  bool add(Visitor& visitor, std::uint64_t complete);
  Aggregator& slot_for(const Visitor& visitor, std::int16_t group);
  // Returns whether the sum had a slot.
  bool release(const Visitor& visitor, std::int16_t group);
  void pass_on(const Visitor& visitor, const TreeAddress& address, FineInstant now);

  std::size_t pool_size_;
  Bytes mark_above_;
  std::vector<Aggregator> pool_;  // empty until first used
  std::int64_t slots_used_ = 0;
  // Those that wait for their timer, whose index is a place here.
  std::vector<Packet> delayed_;
  std::vector<std::uint32_t> vacant_;
};

}  // namespace netweave
