#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "collectives/library.hpp"
#include "core/kernel/kernel.hpp"
#include "engines/packet/testbed_agents.hpp"
#include "engines/packet/tree_updates.hpp"
#include "engines/packet/world.hpp"

namespace netweave {

struct GroupRef {
  const Library* library = nullptr;
  GroupId id = 0;

  [[nodiscard]] const Communicator& communicator() const { return library->communicator(id); }
};

// A fresh copy of part of a world, on which the caller runs chosen calls and messages as packets.
// Its connections keep their paths and constants, and its switches their sizes. The world itself is
// left as it was, and its groups' ranks must not have taken their pipes.
class Testbed {
 public:
  // What will run on it. Only the devices that this can reach are built.
  struct Traffic {
    std::vector<GroupRef> groups = {};
    std::vector<ConnectionId> connections = {};  // that streams may be added for
    bool may_be_any = false;                     // builds all devices
  };
  struct Conditions {
    const FaultPlan& faults;
    std::shared_ptr<LiveRoutes> routes;  // which the caller advances
    std::uint64_t loss_seed = 0;
    int threads = 1;
  };

  Testbed(const World& world, const Traffic& traffic, const Conditions& conditions);
  Testbed(const Testbed&) = delete;
  Testbed& operator=(const Testbed&) = delete;

  // The groups are the first actors, in their order. A stream is an actor that sends on its own
  // copy of one of the world's connections, which must not be a tree's.
  std::uint32_t add_stream(ConnectionId connection);

  // No time that these are given may be before now(). An actor follows its orders in turn.
  void call(std::uint32_t group, Rank rank, const Recipe& recipe, Time time);
  void send(std::uint32_t stream, const Burst& burst);
  // Drops what the stream has yet to send.
  void stop(std::uint32_t stream) { stream_at(stream).sender->stop(); }

  // Runs all events before `limit`.
  void advance(Time limit);
  [[nodiscard]] Time now() const { return now_; }
  // The latest time that an order has been given for.
  [[nodiscard]] Time last_order() const { return last_order_; }
  [[nodiscard]] Time next_event() const { return trees_->awaited_before(kernel_->next_time()); }
  // Returns those since the last call, in order of time.
  std::vector<Outcome> take_outcomes() { return outcomes_.take(); }

  // The bytes, with their framing, that have arrived by a group's connection in the world.
  [[nodiscard]] Bytes delivered_by(ConnectionId connection) const;
  [[nodiscard]] Bytes delivered_by_stream(std::uint32_t stream) const;
  [[nodiscard]] Bytes delivered() const;
  [[nodiscard]] bool has_failed() const;
  // When a NIC last did anything, such as giving up.
  [[nodiscard]] Time last_activity() const;

  [[nodiscard]] Fabric& fabric() const { return *fabric_; }
  [[nodiscard]] const Kernel& kernel() const { return *kernel_; }

 private:
  struct Group {
    std::unique_ptr<Communicator> communicator;
    std::vector<RankAgent*> ranks = {};
  };
  struct Stream {
    ConnectionId connection;
    StreamAgent* sender;
  };

  ConnectionId copy_connection(ConnectionId original, std::uint32_t actor);
  [[nodiscard]] std::vector<bool> nodes_for(const Traffic& traffic) const;
  void build(const Traffic& traffic, const Conditions& conditions);
  void attach(HostId host, std::uint32_t actor, std::unique_ptr<Agent> agent);
  void note_order(HostId host, Time time);
  [[nodiscard]] Bytes delivered_by_copy(ConnectionId copy) const;
  Stream& stream_at(std::uint32_t actor) { return streams_[actor - groups_.size()]; }

  const World& world_;
  ConnectionTable table_;
  std::unordered_map<ConnectionId, ConnectionId> copy_of_;  // for the groups' connections
  std::vector<Group> groups_;
  std::vector<Stream> streams_;
  Outcomes outcomes_;
  std::unique_ptr<Fabric> fabric_;
  std::deque<PacketHost> hosts_;
  std::unordered_map<HostId, PacketHost*> host_at_;
  std::unique_ptr<Kernel> kernel_;
  std::unique_ptr<TreeUpdates> trees_;
  Time now_ = 0;
  Time last_order_ = 0;
};

}  // namespace netweave
