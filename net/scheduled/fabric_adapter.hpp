#pragma once

#include <unordered_map>

#include "net/scheduled/credit_scheduler.hpp"
#include "net/scheduled/fabric_element.hpp"

namespace netweave {

// A leaf of a scheduled fabric, such as a Jericho. What its hosts send waits in virtual output
// queues (VOQs) for credit. What they are sent is put back in order.
class FabricAdapter final : public FabricElement {
 public:
  using FabricElement::FabricElement;

  void on_arrival(Arrival& arrival) override;
  void on_timer(Time now, std::uint8_t kind, std::uint32_t index) override;

 private:
  enum AdapterTimer : std::uint8_t { kNextCredit = kFirstDerivedTimer };

  // The three totals count from the start of the run.
  struct Voq {
    VoqName name;
    std::uint32_t target;
    Time crossing;
    PacketStore::Queue packets = {};
    Bytes arrived = 0;
    Bytes credit = 0;
    Bytes sent = 0;
    std::uint32_t next_number = 0;
  };
  // A VOQ as its egress leaf sees it.
  struct Stream {
    struct Place {
      std::uint32_t bytes = 0;     // 0 while the packet is awaited
      std::uint32_t slot = kNoId;  // none if it has timed out
    };

    VoqName name;
    std::uint32_t account = kNoId;  // none in an unscheduled class
    Time crossing = 0;
    Ring<Place> early = {};  // by packet number, from the next that is due
  };
  struct Egress {
    CreditScheduler scheduler;
    const SwitchModel* model;  // whose policy it follows
    Bytes queue_limit;
    FineInstant next_credit = {};
    bool has_timer = false;
    ClassMask shown_classes = 0;
    std::array<Bytes, kTrafficClasses> shown = {};  // the backlog that the port's queues include
  };

  // The ingress side.
  void on_host_packet(Arrival& arrival);
  const ScheduledLayout::Exit* exit_for(const Packet& packet);
  Voq& voq_for(const Packet& packet, PortId from, const ScheduledLayout::Exit& exit);
  void on_credit(Voq& voq, Bytes total);
  PortId make_cells(Voq& voq, Packet& packet, PortId otherwise);
  void send_cell(NodeId to, const ControlCell& cell, Time crossing);

  // The egress side, in fabric_adapter_egress.cpp.
  void on_control_cell(const ControlCell& cell);
  void on_request(const ControlCell& cell);
  void on_cells(Arrival& arrival, CellTag tag);
  Stream& stream_of(const VoqName& name);
  Egress& egress_at(PortId port);
  static Stream::Place& place_of(Stream& stream, std::uint32_t number);
  void deliver(const Stream& stream, Packet& packet, Source from, FineInstant now);
  void deliver_due(Stream& stream);
  void settle(const Stream& stream, Bytes bytes);
  void schedule(PortId port);
  void show_backlog(PortId port, Egress& egress);

  std::vector<Voq> voqs_;
  std::unordered_map<std::uint64_t, std::uint32_t> voq_ids_;
  std::vector<Stream> streams_;
  std::unordered_map<std::uint64_t, std::uint32_t> stream_ids_;
  std::vector<std::unique_ptr<Egress>> egresses_;  // by port; each is made when first needed
  std::vector<Time> last_cell_at_;                 // by switch: when this one's latest arrives
  Bytes reassembly_bytes_ = 0;
};

}  // namespace netweave
