#include "engines/packet/testbed.hpp"

#include <algorithm>
#include <unordered_set>

#include "collectives/caller.hpp"

namespace netweave {

Testbed::Testbed(const World& world, const Traffic& traffic, const Conditions& conditions)
    : world_(world) {
  const ConnectionTable& whole = world.traffic.table();
  table_.profiles = whole.profiles;
  table_.seed = whole.seed;
  table_.counters = whole.counters;
  table_.nics = whole.nics;
  table_.has_borrowers = whole.has_borrowers;
  for (const GroupRef& group : traffic.groups) {
    const auto actor = static_cast<std::uint32_t>(groups_.size());
    groups_.push_back({std::make_unique<Communicator>(group.communicator(), [&](ConnectionId id) {
      return copy_of_[id] = copy_connection(id, actor);
    })});
  }
  build(traffic, conditions);
  for (std::uint32_t actor = 0; actor < groups_.size(); ++actor) {
    Communicator& communicator = *groups_[actor].communicator;
    const auto& [library, id] = traffic.groups[actor];
    for (Rank rank = 0; rank < communicator.shape().ranks(); ++rank) {
      auto agent = std::make_unique<RankAgent>(
          make_caller({{id, &communicator, rank}}, library->pipe_names()), id,
          Outcome{.actor = actor, .rank = rank}, outcomes_);
      groups_[actor].ranks.push_back(agent.get());
      attach(communicator.host(rank), actor, std::move(agent));
    }
  }
}

// Hosts tell their agents apart by workload, for which the actor stands in.
ConnectionId Testbed::copy_connection(ConnectionId original, std::uint32_t actor) {
  const ConnectionTable& whole = world_.traffic.table();
  const auto copy = static_cast<ConnectionId>(table_.connections.size());
  for (const Connection& qp :
       std::span(whole.connections).subspan(original, whole.connections[original].qp_count)) {
    table_.connections.push_back({.src = qp.src,
                                  .dst = qp.dst,
                                  .src_borrower = qp.src_borrower,
                                  .dst_borrower = qp.dst_borrower,
                                  .tag = qp.tag,
                                  .workload = actor,
                                  .profile = qp.profile,
                                  .serial = qp.serial,
                                  .traffic_class = qp.traffic_class,
                                  .qp_index = qp.qp_index,
                                  .qp_count = qp.qp_count,
                                  .turns = qp.turns,
                                  .is_in_server = qp.is_in_server,
                                  .is_control = qp.is_control,
                                  .tree_member = qp.tree_member});
  }
  if (!whole.connections[original].is_of_tree()) return copy;
  if (table_.trees.trees.empty()) {
    table_.trees = whole.trees;
    for (Tree& tree : table_.trees.trees) tree.blank.connection = kNoId;
    table_.tree_ends.resize(whole.trees.members.size());
  }
  TreeMember& member = table_.trees.members[whole.connections[original].tree_member];
  member.connection = table_.trees.trees[member.tree].blank.connection = copy;
  return copy;
}

// Replies, notifications and detours can take almost any route, so traffic between servers gets all
// switches.
std::vector<bool> Testbed::nodes_for(const Traffic& traffic) const {
  const FabricPlan& plan = world_.plan;
  const auto nodes = plan.topology().nodes();
  std::vector<bool> is_built(nodes.size(), traffic.may_be_any);
  if (traffic.may_be_any) return is_built;

  std::unordered_set<std::uint32_t> servers;
  const auto add_host = [&](HostId host) {
    is_built[host] = true;
    servers.insert(nodes[host].server);
  };
  for (const Group& group : groups_) {
    for (Rank rank = 0; rank < group.communicator->shape().ranks(); ++rank)
      add_host(group.communicator->host(rank));
  }
  for (const Connection& connection : table_.connections) {
    if (connection.src_borrower != kNoId) add_host(connection.src);
    if (connection.dst_borrower != kNoId) add_host(connection.dst);
  }
  bool leaves_a_server = !std::ranges::all_of(table_.connections, &Connection::is_in_server);
  for (const ConnectionId id : traffic.connections) {
    const Connection& connection = world_.traffic.table().connections[id];
    for (const HostId host :
         {connection.src, connection.dst, connection.poster(), connection.consumer()})
      add_host(host);
    leaves_a_server |= !connection.is_in_server;
  }
  const bool crosses_servers = leaves_a_server && &plan.network() == &plan.topology();
  for (NodeId node = 0; node < nodes.size(); ++node) {
    if (nodes[node].is_host) continue;
    // A route may lead through any NIC that is a node of its own, as it does around a failure.
    const bool is_on_routes = nodes[node].server == kNoId || nodes[node].tier == kNicTier;
    is_built[node] = (is_on_routes && leaves_a_server) || crosses_servers ||
                     (nodes[node].server != kNoId && servers.contains(nodes[node].server));
  }
  return is_built;
}

void Testbed::build(const Traffic& traffic, const Conditions& conditions) {
  const TrafficFacts& facts = world_.traffic.facts();
  std::vector<Host*> nics;
  fabric_ =
      std::make_unique<Fabric>(world_.fabric, facts,
                               Fabric::Part{nodes_for(traffic), conditions.faults,
                                            conditions.routes, table_.trees, conditions.loss_seed},
                               [&](Wiring wiring, const Routes& routes) {
                                 auto nic = std::make_unique<Host>(
                                     std::move(wiring), table_, world_.plan, routes, facts.classes);
                                 nics.push_back(nic.get());
                                 return nic;
                               });
  for (Host* nic : nics) host_at_[nic->id()] = &hosts_.emplace_back(world_.cluster, *nic, 0);
  for (const ReceiverFault& fault : conditions.faults.receivers) {
    if (auto* nic = dynamic_cast<Host*>(fabric_->devices()[fault.host].get()))
      nic->add_fault(fault);
  }
  const int threads =
      std::clamp(conditions.threads, 1, static_cast<int>(fabric_->partition().position.size()));
  kernel_ = std::make_unique<Kernel>(fabric_->nodes(), fabric_->partition(), threads);
  fabric_->connect_threads(threads);
  kernel_->let_threads_sleep();
  // Its time is then not the run's.
  if (conditions.faults.is_frozen) table_.trees.rebuilds_made = table_.trees.rebuilds.size();
  trees_ = std::make_unique<TreeUpdates>(table_, *fabric_, [this](NodeId node) {
    kernel_->note_new_timer(fabric_->partition().process_of[node]);
  });
}

void Testbed::attach(HostId host, std::uint32_t actor, std::unique_ptr<Agent> agent) {
  PacketHost& runtime = *host_at_.at(host);
  runtime.attach(actor, std::move(agent));
  runtime.start(actor);
}

std::uint32_t Testbed::add_stream(ConnectionId connection) {
  const auto actor = static_cast<std::uint32_t>(groups_.size() + streams_.size());
  const ConnectionId copy = copy_connection(connection, actor);
  auto sender = std::make_unique<StreamAgent>(copy, actor, outcomes_);
  streams_.push_back({copy, sender.get()});
  attach(table_.connections[copy].poster(), actor, std::move(sender));
  attach(table_.connections[copy].consumer(), actor,
         std::make_unique<StreamAgent>(copy, actor, outcomes_));
  return actor;
}

void Testbed::note_order(HostId host, Time time) {
  last_order_ = std::max(last_order_, time);
  kernel_->note_new_timer(fabric_->partition().process_of[host]);
}

void Testbed::call(std::uint32_t group, Rank rank, const Recipe& recipe, Time time) {
  Communicator& communicator = *groups_[group].communicator;
  const Call& call = recipe.plan->call;
  if (communicator.find(call) == nullptr) communicator.keep(call, recipe);
  groups_[group].ranks[rank]->order(call, time);
  note_order(communicator.host(rank), time);
}

void Testbed::send(std::uint32_t stream, const Burst& burst) {
  stream_at(stream).sender->order(burst);
  note_order(table_.connections[stream_at(stream).connection].poster(), burst.start);
}

void Testbed::advance(Time limit) {
  for (;;) {
    const Time until = std::min(limit, trees_->next_time());
    while (!kernel_->advance(until)) {
    }
    if (until == limit) break;
    trees_->act(until);
  }
  now_ = std::max(now_, limit);
}

Bytes Testbed::delivered_by_copy(ConnectionId copy) const {
  const Connection& first = table_.connections[copy];
  if (first.is_of_tree()) {
    return static_cast<Bytes>(Wide{first.bytes} * first.messages_acknowledged /
                              std::max<std::uint32_t>(first.messages_sent, 1));
  }
  Bytes bytes = 0;
  for (const Connection& qp : std::span(table_.connections).subspan(copy, first.qp_count))
    bytes += qp.receiver ? qp.receiver->payload_received() : qp.delivered_bytes;
  return bytes;
}

Bytes Testbed::delivered_by(ConnectionId connection) const {
  return delivered_by_copy(copy_of_.at(connection));
}

Bytes Testbed::delivered_by_stream(std::uint32_t stream) const {
  return delivered_by_copy(streams_[stream - groups_.size()].connection);
}

Bytes Testbed::delivered() const {
  Bytes bytes = 0;
  for (const PacketHost& host : hosts_) bytes += host.nic().progress().delivered_bytes;
  return bytes;
}

Time Testbed::last_activity() const {
  Time last = 0;
  for (const PacketHost& host : hosts_)
    last = std::max({last, host.nic().last_activity(), host.nic().progress().last_progress});
  return last;
}

bool Testbed::has_failed() const {
  return std::ranges::any_of(table_.connections, &Connection::has_failed);
}

}  // namespace netweave
