#pragma once

#include <array>

#include "net/fabric_plan.hpp"
#include "net/links/class_scheduler.hpp"
#include "net/links/device.hpp"
#include "net/packet_store.hpp"
#include "transport/connection.hpp"
#include "transport/host_event.hpp"
#include "transport/nics/nic_model.hpp"

namespace netweave {

// The sending side of a host: replies and probes go first, then the connections that are ready
// take turns, a packet each.
class Nic : public Device {
 public:
  Nic(Wiring wiring, ConnectionTable& table, const Routes& routes, const FabricPlan& fabric,
      ClassMask classes);

  [[nodiscard]] std::int64_t packets_held() const override { return 0; }
  [[nodiscard]] std::int64_t packets_sent() const { return packets_sent_; }
  // What has been sampled since the caller last emptied it.
  std::vector<ProbeSample>& probe_samples() { return samples_; }
  // Before the run, and on all hosts or none, as the receiver reads what the sender stamps.
  void start_logging() { is_logging_ = true; }
  // What has been logged since the caller last emptied it.
  std::vector<HostEvent>& log() { return log_; }

  // Between windows; see Sender::limit_rate. It may set a timer.
  void limit_rate(Sender& sender, Rate most, Time now);

 protected:
  enum NicTimer : std::uint8_t { kPacing = kFirstOwnTimer, kAlarm, kFirstHostTimer };

  // Call after anything that may have changed what `sender` wants.
  void schedule(Sender& sender, Time now);
  void send_control(PortId port, const Packet& packet, FineInstant now);
  // Frees a connection's sender, now or when it has left its port's list.
  static void close(Connection& connection);
  // Takes a sender out of its port's list, if it is in that.
  void unlist(Sender& sender);
  [[nodiscard]] std::span<const PortId> ports_to(HostId peer, bool is_in_server) const {
    return (is_in_server ? fabric_.server_routes() : routes_).next_hops(id(), peer);
  }
  // Moves a sender that is in no list to the port that suits it now.
  void choose_port(Sender& sender);
  void prefetch_first_port() const {
    prefetch(ports_.front());
    prefetch(outlets_.front());
    prefetch_bytes(control_store_.slots().data(),
                   std::min<std::size_t>(control_store_.slots().size(), 2) * kCacheLine);
  }
  void on_port_free(PortId port, Time now);
  void on_pacing(ConnectionId id, Time now);
  [[nodiscard]] NicPacket for_model(const Packet& packet, const Connection& connection) const {
    return {connection.is_control ? kNoId : packet.connection,
            std::max<Bytes>(0, packet.wire_bytes - table_.profile_of(connection).header),
            packet.ends_message};
  }

  ConnectionTable& table_;
  const Routes& routes_;
  const FabricPlan& fabric_;
  std::unique_ptr<NicModel> model_;  // null where nothing limits the NIC
  bool is_logging_ = false;
  ConnectionId last_sent_ = kNoId;  // and so most likely the next
  std::vector<HostEvent> log_;

 private:
  struct ReadyList {
    Sender* head = nullptr;
    Sender* tail = nullptr;
  };
  struct Outlet {
    ClassMask control_waiting = 0;
    ClassMask data_waiting = 0;
    int listed = 0;
    std::array<ReadyList, kTrafficClasses> ready;
    std::array<PacketStore::Queue, kTrafficClasses> control;
  };

  void serve(PortId port, FineInstant start) final;
  void send_data(Sender& sender, PortId port, FineInstant start);
  void pace_by_model(const Packet& packet, PortId port, Time now);
  void queue_control(PortId port, const Packet& packet);
  // Lists it if it may send by the time that its port is free; otherwise waits for its pacing.
  void place(Sender& sender, Time now);
  // The same while `serving` is being served, which needs no kick.
  void place_again(Sender& sender, PortId serving, Time now);
  Sender& take_ready(PortId port, unsigned traffic_class);
  void watch(Sender& sender, Time now);
  [[gnu::noinline]] void sample_sender(Sender& sender, Time now);

  std::vector<Outlet> outlets_;
  std::int64_t packets_sent_ = 0;
  ClassScheduler scheduler_;
  PacketStore control_store_;
  std::vector<ProbeSample> samples_;
};

}  // namespace netweave
