#pragma once

#include <functional>
#include <memory>
#include <span>

#include "core/settings.hpp"
#include "net/header.hpp"
#include "net/links/port.hpp"
#include "net/packet_store.hpp"
#include "net/routing/routes.hpp"

// Code that runs in each switch. The switch does the accounting, so its counters stay true.
namespace netweave {

class Switch;

// A packet on its way through a switch. A program may change it, but not its size or class.
struct Visit {
  // The `from` of a packet that this switch has made.
  static constexpr PortId kMadeHere = 0xffff;

  Packet& packet;
  PortId from;
  PortId to;
  Time now;
  Time waited = 0;  // in the port's queue
};

enum class Verdict : std::uint8_t {
  forward,
  drop,
  consume,  // feedback that has reached the switch that it is for
  held,     // only from SwitchContext::hold
};

// A packet that a program has made, and has yet to send. It cannot be copied, since two packets
// must not share their header fields.
class NewPacket : public Packet {
 public:
  NewPacket(NewPacket&& other) noexcept : Packet(other) { other.extension = kNoId; }
  NewPacket(const NewPacket&) = delete;
  NewPacket& operator=(const NewPacket&) = delete;
  NewPacket& operator=(NewPacket&&) = delete;
  ~NewPacket() = default;

 private:
  friend class SwitchContext;

  NewPacket() : Packet{} { extension = kNoId; }
};

// Packets that a program holds back, in order.
using HeldPackets = PacketStore::Queue;

// Where a held packet waits. A link's credit is withheld in either case.
enum class Storage : std::uint8_t {
  buffer,      // as if it were queued, so it may cause a pause or be dropped
  own_memory,  // without limit; it takes buffer once released, and is not lost in a lossless class
};

// What a model sees of its switch, and may do there. It is a handle, to be kept by value.
class SwitchContext {
 public:
  SwitchContext(Switch& owner, std::uint32_t user) : switch_(&owner), user_(user) {}

  [[nodiscard]] NodeId id() const;
  [[nodiscard]] std::uint64_t seed() const;  // the switch's own, for a Random
  [[nodiscard]] const Topology& topology() const;
  [[nodiscard]] const Routes& routes() const;  // as they stand
  [[nodiscard]] std::span<const Port> ports() const;
  [[nodiscard]] Rate rate(PortId port) const;
  [[nodiscard]] Bytes largest_packet() const;

  // What waits to leave by a port, and the first packet of that, or null.
  [[nodiscard]] Bytes queue_bytes(PortId port, unsigned traffic_class) const;
  [[nodiscard]] const Packet* first_in_queue(PortId port, unsigned traffic_class) const;
  // What came in by a port and is still here. Only classes under PFC are counted so.
  [[nodiscard]] Bytes ingress_bytes(PortId port, unsigned traffic_class) const;
  [[nodiscard]] bool is_paused(PortId port, unsigned traffic_class) const;
  // Of the part of the buffer that queues share.
  [[nodiscard]] Bytes shared_bytes() const;
  [[nodiscard]] Bytes free_bytes() const;

  // Null if the packet does not have the field.
  template <class Value>
  [[nodiscard]] Value* find(const Packet& packet, const HeaderField<Value>& field) const {
    return header_of(packet).find(field);
  }
  template <class Value>
  Value& set(Packet& packet, const HeaderField<Value>& field,
             const std::type_identity_t<Value>& value) {
    return own_header_of(packet).set(field, value);
  }
  // Keeps the field from the hosts, and from the reply.
  template <class Value>
  void remove(Packet& packet, const HeaderField<Value>& field) {
    remove(packet, field.place);
  }

  // Calls on_timer with `token`, which is below 2^27. Timers cannot be cancelled. So that a run can
  // end, one that is set from on_timer waits if the switch holds nothing and has seen no host's
  // packet since the last timer. If overdue, it runs just before the next such packet arrives.
  void set_timer(Time time, std::uint32_t token = 0);

  // A packet of 64 bytes in class 7 for the sender of `data`, with no header fields. Its kind is
  // `feedback`, which a control or a program on the way reads, or `notification`, a CNP.
  [[nodiscard]] static NewPacket reply_to(const Packet& data,
                                          PacketKind kind = PacketKind::feedback);
  // Feedback of no connection, for the programs on the way to `dst`. That host discards it.
  [[nodiscard]] static NewPacket probe(HostId src, HostId dst);
  // It leaves once the hook has returned, by the switch's routing, and meets on_arrival only in
  // later switches.
  void send(NewPacket packet);

  // For a program's on_arrival to return.
  [[nodiscard]] Verdict hold(const Visit& visit, HeldPackets& held,
                             Storage storage = Storage::buffer);
  // They join the queues of their `to` in order, after the packet that is arriving.
  void release(HeldPackets& held);

 private:
  [[nodiscard]] Header header_of(const Packet& packet) const;
  Header own_header_of(Packet& packet);
  void remove(Packet& packet, FieldPlace place);

  Switch* switch_;
  std::uint32_t user_;
};

// Hooks see packets of every kind, so most begin by looking at `visit.packet.kind`. Setting
// `is_marked` in any of them counts as a mark.
class SwitchProgram {
 public:
  virtual ~SwitchProgram() = default;

  // The routing has chosen `to`, which the program may change to another of the `candidates`.
  virtual Verdict on_arrival(Visit& /*visit*/, std::span<const PortId> /*candidates*/) {
    return Verdict::forward;
  }
  // The packet has been admitted, and is about to join the queue. One that finds its port idle
  // skips this.
  virtual void on_enqueue(const Visit& /*visit*/) {}
  // The packet has left the queue, or needed none, and is about to be sent.
  virtual void on_dequeue(const Visit& /*visit*/) {}
  // The switch is about to drop or trim it.
  virtual void on_drop(const Visit& /*visit*/, DropCause /*cause*/) {}
  virtual void on_timer(Time /*now*/, std::uint32_t /*token*/) {}
  // For observers: a queue's depth has changed by packets that wait for it elsewhere.
  virtual void on_backlog(PortId /*port*/, unsigned /*traffic_class*/, Bytes /*change*/,
                          Time /*now*/) {}
};

// Makes one switch's program, or null where that switch needs none. The closure outlives it.
using ProgramScheme = std::function<std::unique_ptr<SwitchProgram>(SwitchContext)>;

// For the category "program".
using ProgramMaker = ProgramScheme (*)(const Settings&, const Topology&);

}  // namespace netweave
