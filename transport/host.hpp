#pragma once

#include <memory>
#include <vector>

#include "transport/host_client.hpp"
#include "transport/nic.hpp"
#include "transport/receive_queue.hpp"

namespace netweave {

// An endpoint: its NIC, and its halves of the connections. A HostClient supplies the messages.
class Host final : public Nic {
 public:
  // The counts from which the run measures progress and detects stalls.
  struct Progress {
    Bytes delivered_bytes = 0;
    Time last_progress = 0;  // when a new byte last arrived, or a message ended
    std::int64_t packets_received = 0;
  };

  Host(Wiring wiring, ConnectionTable& table, const FabricPlan& fabric, const Routes& routes,
       ClassMask classes);
  ~Host() override;

  // These three are called before the run. The client must outlive the run.
  void set_client(HostClient& client) { client_ = &client; }
  void start_client() { starts_client_ = true; }
  void add_fault(const ReceiverFault& fault);

  // The next four functions are for the client. The clock holds the time of the running event.
  [[nodiscard]] const Time& clock() const { return now_; }
  void send_message(ConnectionId id, Bytes bytes, Bytes framing);
  void wake_client_at(Time time) { set_timer(time, kWake, 0); }
  // The caller stores the payload, which reaches that host's client without crossing the network.
  Arrival& signal(HostId host, Time time) {
    return post(table_.process_of[host], host, kSignalPort, {time, 0});
  }

  // What all hosts of a tree had finished when it was replaced.
  struct TreeRestart {
    std::int64_t messages = 0;
    std::int64_t packets = 0;
    Bytes bytes = 0;
  };
  // Between windows, once this host is member `row` of the new tree. It may set a timer.
  void restart_in_tree(std::uint32_t row, const TreeRestart& restart, Time now);

  void on_start() override;
  void prefetch_for(const Arrival& arrival, int depth) const override;
  void prefetch_state(int depth) const override;
  void run(Batch& batch) override;
  void on_arrival(Arrival& arrival) override;
  void on_timer(Time now, std::uint8_t kind, std::uint32_t index) override;

  [[nodiscard]] const Progress& progress() const { return progress_; }
  [[nodiscard]] std::int64_t packets_held() const override {
    return receive_queue_ ? receive_queue_->size() : 0;
  }

  // The port of arrivals that are signals between agents, not packets.
  static constexpr PortId kSignalPort = 0xffff;

 private:
  enum HostTimer : std::uint8_t {
    kWithheldAck = kFirstHostTimer,
    kNotification,
    kGrant,
    kDequeue,
    kLoopback,
    kPassage,
    kStart,
    kWake,
    kAnswer,
  };
  struct Granter {
    decltype(ReceiverScheme::create) create;
    std::unique_ptr<ReceiverControl> control;
  };

  // What is on its way between the host's memory and its NIC. Each takes the NIC's latency.
  struct Passage {
    enum class Kind : std::uint8_t { post, delivery, acknowledgement, sum };

    Kind kind = Kind::post;
    ConnectionId connection = 0;
    std::int64_t amount = 0;  // bytes of a post, and otherwise messages
  };

  [[nodiscard]] Packet blank_packet(ConnectionId id) const;
  // Returns the port on which this host sends the connection's packets, whichever end it is.
  [[nodiscard]] PortId port_for(const Connection& connection) const;

  // host_messages.cpp
  void open(ConnectionId id);
  // Returns a host of the same server, which runs in the same process, with its clock set.
  Host& neighbour(HostId host);
  void post_message(ConnectionId id, Bytes bytes, Bytes framing);
  void begin_passage(const Passage& passage);
  void end_passage(const Passage& passage);
  void queue_message(ConnectionId id, Bytes bytes);
  void count_delivered(ConnectionId id, int messages);
  void count_acknowledged(ConnectionId id, int messages);

  // host_trees.cpp
  TreeEnd& tree_end(std::uint32_t member);
  void send_into_tree(ConnectionId id, Bytes bytes);
  void queue_for_tree(std::uint32_t row, Bytes bytes);
  [[gnu::noinline]] void on_tree_packet(const Packet& packet, Lead lead);
  void take_sum(const Packet& packet, TreeEnd& end);
  void free_slot(const Packet& packet, const TreeMember& member, TreeEnd& end);
  void count_done(const Packet& packet, const TreeMember& member, TreeEnd& end, int messages);

  // host_atp.cpp
  std::unique_ptr<PathSelector> open_worker(std::uint32_t row, Packet& blank);
  AtpServer& server_at(std::uint32_t row);
  void add_own_message(std::uint32_t row, Bytes bytes);
  void on_atp_packet(const Packet& packet, std::uint32_t row, Lead lead);
  void take_checked_sum(const Packet& packet, const AtpTree& atp, TreeEnd& end);
  void serve_sum(std::uint32_t row, Packet sum, Lead lead);
  [[gnu::noinline]] void send_answer(std::uint32_t row);

  // host_prefetch.cpp
  void prefetch_extensions(const Batch& batch) const;

  // host.cpp
  void process_packet(Packet& packet, PortId port, Lead lead);
  void take_data(Packet& packet, PortId port, Lead lead);
  [[nodiscard]] ConnectionFacts facts_of(ConnectionId id, Rate line_rate) const;
  [[nodiscard]] Sender::Echo echo_of(const Packet& reply) const;
  void on_reply(const Packet& packet);
  void on_forward(Packet& packet, PortId port, Lead lead);
  [[gnu::noinline]] Receiver::Outcome receive_and_log(Receiver& receiver, Packet& packet);
  void send_reply(Packet& packet, const Connection& connection, PortId port, Lead lead);
  void originate(ConnectionId id, PacketKind kind, Bytes byte_count);
  void enqueue_received(const Packet& packet, PortId port);
  void dequeue_received();
  void on_alarm(ConnectionId id);
  void on_withheld_ack(ConnectionId id);
  void show_to_control(const Packet& packet, Receiver& receiver);
  void grant_credit(std::uint32_t granter);

  Time now_ = 0;
  ConnectionId last_received_ = kNoId;  // and so most likely the next
  Progress progress_;
  std::unique_ptr<ReceiveQueue> receive_queue_;
  Time nic_latency_;
  Ring<Passage> passages_;
  bool gives_credit_;  // on any port
  bool has_live_routes_;
  std::uint8_t trail_bits_;
  bool starts_client_ = false;
  HostClient* client_ = nullptr;
  Arrivals::Tables path_tables_;
  std::vector<Granter> granters_;  // one for each kind of receiver's control in use
};

}  // namespace netweave
