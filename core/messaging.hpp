#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/ids.hpp"
#include "core/units.hpp"

// All that collectives and workloads see of the network, so that they also run on an ideal one.
namespace netweave {

// An agent's view of its own host while the simulation runs.
class Endpoint {
 public:
  virtual ~Endpoint() = default;

  [[nodiscard]] virtual Time now() const = 0;
  // When compute that starts now, and takes `duration` on a healthy GPU, ends on this one.
  [[nodiscard]] virtual Time compute_end(Time duration) const { return now() + duration; }
  // Queues a message, which may be empty, on a connection that starts at this host. Messages of
  // one connection are delivered, and acknowledged, in order. Never calls back before it returns.
  virtual void send(ConnectionId connection, Bytes bytes) = 0;
  // The same, with a protocol's own bytes, which travel like the rest but are not user data.
  virtual void send_framed(ConnectionId connection, Bytes bytes, Bytes framing) {
    send(connection, bytes + framing);
  }
  // Calls Agent::on_wake at `time`, which may be now. Wakes at one time run in an order
  // that does not depend on threads: by token on the packet engine.
  virtual void wake_at(Time time, std::uint32_t token) = 0;
  // Wakes this workload's agent on `host` after the scenario's signal delay; on this host, at once.
  virtual void signal(HostId host, std::uint32_t token) = 0;
};

// One workload's part on one host. Agents of different hosts run on different threads, so they
// share only what is constant.
class Agent {
 public:
  virtual ~Agent() = default;

  // At time zero.
  virtual void start(Endpoint& endpoint) = 0;
  virtual void on_wake(Endpoint& /*endpoint*/, std::uint32_t /*token*/) {}
  // At the receiver, when the connection's next message is whole.
  virtual void on_delivered(Endpoint& /*endpoint*/, std::uint32_t /*tag*/) {}
  // At the sender, when it learns of that.
  virtual void on_acknowledged(Endpoint& /*endpoint*/, std::uint32_t /*tag*/) {}

  // Whether it has nothing more to send or wait for. Messages under way are tracked for it.
  [[nodiscard]] virtual bool finished() const = 0;
  // What an unfinished agent waits for, as in "all_reduce 3, for data from host2".
  [[nodiscard]] virtual std::string waiting_for() const = 0;
};

// Of a scenario, which is refused before memory runs out.
inline constexpr std::int64_t kMostConnections = 20'000'000;

struct ConnectionRequest {
  HostId src = 0;
  HostId dst = 0;  // may equal src, which delivers at once
  // Given back to the agents at both ends. A receiver needs no agent.
  std::uint32_t tag = 0;
  // Makes it a flow: exactly one message, of this size, with an ideal time to compare against.
  std::optional<Bytes> flow_bytes = {};
  // In place of the workload's class.
  std::optional<int> traffic_class = {};
  // What the input file calls it, for the result; -1 for nothing.
  std::int64_t label = -1;
  // In place of the transport's number, between servers.
  std::optional<int> queue_pairs = {};
  // Has that many on each port of a NIC with several, as NCCL does, unless packets are sprayed.
  bool splits_over_ports = false;
  // Messages take the queue pairs in turn, and are not split among them. They still end in order.
  bool takes_turns = false;
  // It carries only framing, such as clear-to-send messages, and so has no row among the flows.
  bool is_control = false;
  // An end whose NIC is never up uses another of its server.
  bool may_borrow_nics = false;
};

// Switches add up the sources' nth messages, which must be equally long, and copy the sum to each
// destination. One source makes it a multicast. A host may be both.
struct TreeRequest {
  std::vector<HostId> sources;
  std::vector<HostId> destinations;
  // Given to on_delivered at each destination, and to on_acknowledged at each source.
  std::uint32_t tag = 0;
  // Trees of one workload with the same number count as one against a switch's limit.
  std::uint32_t reservation = 0;
};

// Where a host is. Each number is the same for hosts that share the thing, and otherwise differs.
struct HostPlace {
  std::uint32_t server = 0;  // a host that is in none is its own
  std::uint32_t nic = 0;
  std::uint32_t leaf = 0;  // the first switch in the network
  std::uint32_t slot = 0;  // its position in its server
  std::uint32_t site = 0;
  bool is_in_mesh = false;   // it has a link of its own to each GPU of its server
  bool borrows_nic = false;  // its own is never up, and `nic` is another GPU's
};

// The best route between two hosts, when it is idle.
struct PathFacts {
  Rate rate = 0;   // of user data
  Time delay = 0;  // of an empty message, one way
};

// One workload's view of the network at set-up, when all its connections are declared. A
// connection costs about a hundred bytes until it is used.
class Network {
 public:
  virtual ~Network() = default;

  // Ascending. A topology file's ids need not be contiguous.
  [[nodiscard]] virtual std::span<const HostId> hosts() const = 0;
  // Of all its ports into the network.
  [[nodiscard]] virtual Rate host_rate(HostId host) const = 0;
  [[nodiscard]] virtual HostPlace place(HostId host) const = 0;
  // The hosts differ.
  [[nodiscard]] virtual PathFacts path(HostId src, HostId dst) const = 0;
  // Differs between the workloads of a scenario.
  [[nodiscard]] virtual std::uint64_t seed() const = 0;
  // Whether a job has taken the host. That only steers the placement of later jobs.
  [[nodiscard]] virtual bool is_taken(HostId /*host*/) const { return false; }
  virtual void take(HostId /*host*/) {}
  // Whether communication takes no time.
  [[nodiscard]] virtual bool is_free() const { return false; }

  virtual ConnectionId connect(const ConnectionRequest& request) = 0;
  // A connection for each source, in their order; none where the switches cannot give a tree.
  // Hosts of one server get theirs from its scale-up switch.
  virtual std::vector<ConnectionId> connect_tree(const TreeRequest& request) = 0;
  // At most one agent a host. A host that sends needs one.
  virtual void attach(HostId host, std::unique_ptr<Agent> agent) = 0;
  // The same, but across MPI ranks only the host's own rank calls `make`, once all are attached.
  using AgentMaker = std::function<std::unique_ptr<Agent>()>;
  virtual void attach_made(HostId host, const AgentMaker& make) { attach(host, make()); }
  // Needed before Endpoint::signal, because the signal delay then bounds the kernel's windows.
  virtual void enable_signals() = 0;
};

}  // namespace netweave
