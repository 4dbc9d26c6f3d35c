#include "collectives/communicator.hpp"

#include <algorithm>

#include "collectives/estimate.hpp"
#include "core/format.hpp"
#include "core/ranks/packing.hpp"

namespace netweave {
namespace {

// Making connections up to the scenario's limit takes gigabytes, so the total is forecast from the
// first ranks. The sample spans more than a server, since a root or a server's first ranks have
// more connections than the rest.
class ConnectionForecast {
 public:
  explicit ConnectionForecast(const Plan& plan) : plan_(plan) {}

  // Throws a ValueError if the forecast exceeds the limit.
  void add_rank(std::int64_t connections) {
    fewest_ = std::min(fewest_, connections);
    if (++ranks_ != plan_.shape.most_local + 2 || plan_.call.op == Operation::all_to_all_v) return;
    if (fewest_ * plan_.shape.ranks() <= kMostConnections) return;
    throw ValueError(fmt::format(
        "{} on {} ranks takes {} connections a rank, which is more than the limit of {} in all",
        name_of(plan_.call.op), plan_.shape.ranks(), fewest_, kMostConnections));
  }

 private:
  const Plan& plan_;
  std::int64_t ranks_ = 0;
  std::int64_t fewest_ = kMostConnections;
};

}  // namespace

Communicator::Communicator(std::uint32_t id, std::vector<HostId> hosts, const Network& network,
                           const NcclOptions& options)
    : id_(id),
      hosts_(std::move(hosts)),
      options_(options),
      shape_(hosts_, network, options),
      pipes_(hosts_.size()) {}

Communicator::Communicator(const Communicator& original,
                           const std::function<ConnectionId(ConnectionId)>& renumber)
    : id_(original.id_),
      hosts_(original.hosts_),
      options_(original.options_),
      shape_(original.shape_),
      pipes_(original.pipes_) {
  for (RankPipes& pipes : pipes_) {
    for (auto* ends : {&pipes.out, &pipes.in}) {
      for (PipeEnd& end : *ends) {
        if (end.connection != kNoId) end.connection = renumber(end.connection);
      }
    }
  }
}

bool Communicator::connect(Recipe& recipe, Network& network, PipeNames& names, Outlines& outlines) {
  if (!connect_trees(recipe, network, names)) return false;
  const Plan& plan = *recipe.plan;
  const std::shared_ptr<const Outline> known = outlines.find(recipe.algorithm, plan);
  const auto made = std::make_shared<Outline>();
  const Outline& outline = known ? *known : *made;
  AlphaBeta estimate(plan, options_);
  ConnectionForecast forecast(plan);
  std::vector<Peer> peers;
  for (Rank rank = 0; rank < shape_.ranks(); ++rank) {
    if (!known) made->sends.push_back(sends_of(plan, rank, &estimate));
    peers.clear();
    Bytes sent = 0;
    for (const auto& [peer, bytes] : outline.sends[rank]) {
      sent = std::min(sent + bytes, kForever);
      if (!peer.is_tree()) peers.push_back(peer);
    }
    recipe.bytes = std::min(recipe.bytes + sent, kForever);
    recipe.most_of_a_rank = std::max(recipe.most_of_a_rank, sent);
    forecast.add_rank(connect_pipes(rank, peers, network, names));
  }
  if (!known) {
    made->terms = estimate.terms();
    outlines.keep(recipe.algorithm, plan, made);
  }
  recipe.outline = known ? known : made;
  recipe.terms = outline.terms;
  recipe.estimate = recipe.terms.total();
  return true;
}

bool Communicator::connect_trees(Recipe& recipe, Network& network, PipeNames& names) {
  const auto hosts_of = [&](const std::vector<Rank>& ranks) {
    std::vector<HostId> hosts(ranks.size());
    std::ranges::transform(ranks, hosts.begin(), [&](Rank rank) { return host(rank); });
    return hosts;
  };
  for (const Plan::Tree& tree : recipe.plan->trees) {
    if (const auto known = trees_.find(tree); known != trees_.end()) {
      recipe.trees.push_back(known->second);
      continue;
    }
    const auto number = static_cast<std::uint32_t>(trees_.size());
    const Peer peer = Peer::tree(number);
    const std::vector<ConnectionId> connections =
        network.connect_tree({.sources = hosts_of(tree.sources),
                              .destinations = hosts_of(tree.destinations),
                              .tag = names.add({id_, number, number, peer.pipe_index}),
                              .reservation = id_});
    if (connections.empty()) return false;
    const bool is_local = is_in_one_server(tree, shape_);
    for (std::size_t index = 0; index < tree.sources.size(); ++index) {
      std::vector<PipeEnd>& out = pipes_[tree.sources[index]].out;
      out.insert(std::ranges::lower_bound(out, peer, {}, &PipeEnd::peer),
                 {.peer = peer, .connection = connections[index], .is_local = is_local});
    }
    for (const Rank rank : tree.destinations)
      pipes_[rank].in.push_back({.peer = peer, .is_local = is_local});
    trees_.emplace(tree, number);
    recipe.trees.push_back(number);
  }
  return true;
}

std::int64_t Communicator::connect_pipes(Rank rank, std::vector<Peer>& peers, Network& network,
                                         PipeNames& names) {
  std::vector<PipeEnd>& out = pipes_[rank].out;
  std::erase_if(
      peers, [&](Peer peer) { return std::ranges::binary_search(out, peer, {}, &PipeEnd::peer); });
  const auto known = std::ssize(out);
  out.reserve(out.size() + peers.size());
  std::int64_t connections = 0;
  for (const Peer& peer : peers) {
    const std::uint32_t tag = names.add({id_, rank, peer.rank, peer.pipe_index});
    const bool is_local = shape_.share_a_server(rank, peer.rank);
    const ConnectionId data = network.connect({.src = host(rank),
                                               .dst = host(peer.rank),
                                               .tag = tag,
                                               .queue_pairs = options_.queue_pairs,
                                               .splits_over_ports = true,
                                               .takes_turns = options_.queue_pairs_take_turns,
                                               .may_borrow_nics = true});
    const ConnectionId credits = network.connect({.src = host(peer.rank),
                                                  .dst = host(rank),
                                                  .tag = tag + 1,
                                                  .queue_pairs = 1,
                                                  .is_control = true,
                                                  .may_borrow_nics = true});
    connections += credits - data + 1;  // each queue pair has an id
    out.push_back({.peer = peer, .connection = data, .is_local = is_local});
    pipes_[peer.rank].in.push_back(
        {.peer = {rank, peer.pipe_index}, .connection = credits, .is_local = is_local});
  }
  std::ranges::inplace_merge(out, out.begin() + known, {}, &PipeEnd::peer);
  return connections;
}

const Recipe* Communicator::find(const Call& call) const {
  const auto found = recipes_.find(call);
  return found == recipes_.end() ? nullptr : &found->second;
}

std::optional<std::uint32_t> Communicator::find(const Plan::Tree& tree) const {
  const auto found = trees_.find(tree);
  return found == trees_.end() ? std::nullopt : std::optional(found->second);
}

const Recipe& Communicator::keep(const Call& call, Recipe recipe) {
  return recipes_.emplace(call, std::move(recipe)).first->second;
}

RankPipes& Communicator::take_pipes(Rank rank) {
  std::ranges::sort(pipes_[rank].in, {}, &PipeEnd::peer);
  pipes_[rank].in.shrink_to_fit();
  return pipes_[rank];
}

void Communicator::note_call(std::size_t index, Rank rank, const Call& call, Time now) {
  const std::scoped_lock lock(mutex_);
  if (index == call_times_.size())
    call_times_.push_back({.call = call, .first_caller = rank, .start = now});
  CallTimes& times = call_times_[index];
  times.start = std::min(times.start, now);
  if (times.call == call) return;
  const auto describe = [&](Rank caller, const Call& made) {
    return fmt::format("{} of {} B on host{}", name_of(made.op), made.size, host(caller));
  };
  throw InputError(fmt::format("call {} of a group of {} is {}, but {}", index + 1, shape_.ranks(),
                               describe(times.first_caller, times.call), describe(rank, call)));
}

void Communicator::note_end(std::size_t index, Rank rank, Time begun, Time now) {
  const std::scoped_lock lock(mutex_);
  call_times_[index].add_ends(1, begun, now, host(rank));
}

void Communicator::CallTimes::add_ends(Rank count, Time begun, Time time, HostId host) {
  last_start = std::max(last_start, begun);
  if (time > finish || (time == finish && host < last_host)) {
    finish = time;
    last_host = host;
  }
  ended += count;
}

void Communicator::pack_calls(Packer& out) const { out(call_times_); }

void Communicator::add_calls(Unpacker& in) {
  std::size_t index = 0;
  for (const CallTimes& times : in.take<std::vector<CallTimes>>()) {
    note_call(index, times.first_caller, times.call, times.start);
    call_times_[index++].add_ends(times.ended, times.last_start, times.finish, times.last_host);
  }
}

std::shared_ptr<const CallKind> Communicator::kind_of(const Call& call) const {
  const Recipe& recipe = recipes_.at(call);
  return shared_kind(
      {.op = std::string(name_of(call.op)),
       .ranks = shape_.ranks(),
       .bytes = call.size,
       .estimate = recipe.estimate,
       .algorithm = recipe.algorithm,
       .protocol = std::string(recipe.plan ? kProtocolNames[recipe.plan->protocol] : "none"),
       .channels = recipe.plan ? recipe.plan->channels * recipe.plan->merged : 0,
       .servers = shape_.server_count()});
}

std::vector<CollectiveRecord> Communicator::records() const {
  std::vector<CollectiveRecord> records;
  records.reserve(call_times_.size());
  std::map<Call, std::shared_ptr<const CallKind>> kinds;
  for (const auto& [call, recipe] : recipes_) kinds[call] = kind_of(call);
  for (const CallTimes& times : call_times_) {
    const bool has_ended = times.ended == shape_.ranks();
    records.push_back({.kind = kinds.at(times.call),
                       .start = times.start,
                       .finish = has_ended ? times.finish : kNever,
                       .last_start = has_ended ? times.last_start : kNever,
                       .last_host = has_ended ? times.last_host : kNoId});
  }
  return records;
}

}  // namespace netweave
