#include "collectives/library.hpp"

#include <deque>
#include <map>
#include <set>
#include <tuple>

#include "collectives/caller.hpp"
#include "collectives/estimate.hpp"
#include "collectives/payloads.hpp"
#include "collectives/tuner.hpp"
#include "core/format.hpp"
#include "core/ranks/ranks.hpp"

namespace netweave {
namespace {

const SectionRegistration section{{
    .name = kAlgorithmCategory,
    .help = "How a collective is turned into messages. In a job, operations that it does not "
            "cover are left to the tuner.",
    .default_kind = "auto",
}};

const ModelRegistration automatic{
    {.category = kAlgorithmCategory,
     .kind = "auto",
     .help = "What NCCL's tuner would choose for each call, within NCCL_ALGO."}};

// Each pair of ranks takes two connections, and the scenario's limit would be noticed only after
// they were made.
constexpr Rank kMostAllToAllRanks = 3162;

constexpr std::string_view kNoTree =
    "the switches give it no tree: they cannot reduce (see switch.aggregation and "
    "topology.server.multicast), their trees are all taken, or it spans more than ATP's 64 leaves";

bool has_network_trees(const Plan& plan) {
  return !std::ranges::all_of(
      plan.trees, [&](const Plan::Tree& tree) { return is_in_one_server(tree, plan.shape); });
}

// As in PyTorch, a barrier is an all-reduce of one element.
Call as_it_runs(const Call& call) {
  return call.op == Operation::barrier ? Call{Operation::all_reduce, 1} : call;
}

Bytes scaled(Bytes bytes, double share) {
  return static_cast<Bytes>(std::ceil(static_cast<double>(bytes) * share));
}

class ScaledSizes final : public PairSizes {
 public:
  ScaledSizes(const PairSizes& whole, double share) : whole_(whole), share_(share) {}

  [[nodiscard]] Bytes between(Rank from, Rank to) const override {
    return scaled(whole_.between(from, to), share_);
  }
  [[nodiscard]] std::optional<OwnKernel> kernel() const override {
    const std::optional<OwnKernel> own = whole_.kernel();
    if (!own) return own;
    return OwnKernel{own->fixed, scaled(own->serial, share_), scaled(own->copying, share_)};
  }

 private:
  const PairSizes& whole_;
  double share_;
};

}  // namespace

struct Library::State {
  struct Group {
    Group(GroupId id, std::vector<HostId> hosts, const State& state, std::string kind)
        : communicator(id, std::move(hosts), *state.network, state.options),
          algorithm(std::move(kind)) {}

    Communicator communicator;
    std::string algorithm;
  };

  State(const Settings& settings, Network& fabric)
      : job(settings), network(&fabric), options(settings) {}

  const Algorithm& algorithm_named(const std::string& kind) {
    std::unique_ptr<Algorithm>& algorithm = algorithms[kind];
    if (!algorithm) {
      const Settings own = job.section("algorithm");
      algorithm = (own.kind() == kind ? own : Settings(Config::scalar(kind), kAlgorithmCategory))
                      .make<AlgorithmMaker>();
    }
    return *algorithm;
  }

  // Fills the recipe and returns an empty string, or returns why the algorithm cannot run the call.
  std::string attempt(Communicator& communicator, const PlanRequest& request, std::string kind,
                      Recipe& recipe) {
    const Algorithm& algorithm = algorithm_named(kind);
    if (!algorithm.supports(request.call.op)) return "it has no such operation";
    if (std::string reason = algorithm.objection(request); !reason.empty()) return reason;
    std::unique_ptr<Plan> plan = algorithm.plan(request);
    if (options.chunk) plan->chunk = *options.chunk;
    recipe = {.algorithm = std::move(kind), .plan = std::move(plan)};
    if (!communicator.connect(recipe, *network, names, outlines)) return std::string(kNoTree);
    if (has_network_trees(*recipe.plan))
      std::ignore = job.section("nccl").raw("NCCL_COLLNET_ENABLE");
    if (const Protocol protocol = recipe.plan->protocol;
        !options.allows(request.call.op, protocol) &&
        (options.given_protocol || !is_pairwise(request.call.op))) {
      warn_once("protocol", fmt::format("has no effect on {}, which runs under {}",
                                        recipe.algorithm, kProtocolNames[protocol]));
    }
    return {};
  }

  Recipe choose(Group& group, Call call) {
    Communicator& communicator = group.communicator;
    const GroupShape& shape = communicator.shape();
    const Operation asked = call.op;
    call = as_it_runs(call);
    const bool has_sizes = call.op == Operation::all_to_all_v;
    if (shape.ranks() == 1 || (call.size == 0 && !has_sizes)) return {};
    check_ranks(shape, call);
    PlanRequest request{shape, options, call,
                        has_sizes ? pair_sizes.at(call.pair_sizes).get() : nullptr};
    Recipe recipe;
    std::string refusal;
    if (group.algorithm != "auto") {
      request.protocol = tuned_protocol(shape, options, call, group.algorithm);
      refusal = attempt(communicator, request, group.algorithm, recipe);
      if (refusal.empty()) return recipe;
    }
    for (const TunerChoice& choice : tuner_choices(shape, options, call)) {
      request.protocol = choice.protocol;
      const std::string kind(choice.algorithm);
      const std::string reason = attempt(communicator, request, kind, recipe);
      if (reason.empty()) break;
      if (kind.starts_with("sharp") && reason == kNoTree) warn_of_fallback("sharp", asked, reason);
    }
    if (!refusal.empty()) warn_of_fallback(group.algorithm, asked, refusal);
    if (!is_pairwise(call.op) && !options.allows(call.op, recipe.algorithm))
      warn_of_fallback("NCCL_ALGO", asked, "it names nothing that can, which leaves a ring");
    return recipe;
  }

  void check_ranks(const GroupShape& shape, const Call& call) const {
    if (call.root >= shape.ranks())
      job.fail("", fmt::format("a group of {} has no rank {} to be the root of {}", shape.ranks(),
                               call.root, name_of(call.op)));
    if (call.op == Operation::all_to_all && shape.ranks() > kMostAllToAllRanks &&
        (shape.most_local == 1 || shape.ranks() > 2 * kMostAllToAllRanks))
      job.fail("",
               fmt::format("an all_to_all of {} ranks needs more than the limit of {} connections",
                           shape.ranks(), kMostConnections));
  }

  void warn_of_fallback(const std::string& what, Operation op, const std::string& reason) {
    warn_once("algorithm",
              fmt::format("{} cannot run {}, so it falls back to the tuner's choice; {}", what,
                          name_of(op), reason));
  }
  void warn_once(std::string_view key, const std::string& message) {
    if (warned.insert(message).second) job.warn(key, message);
  }

  Settings job;
  Network* network;
  NcclOptions options;
  PipeNames names{Caller::kFirstNumber};
  std::map<std::string, std::unique_ptr<Algorithm>> algorithms;
  std::deque<Group> groups;  // a deque, since groups must not move
  std::map<HostId, std::vector<Membership>> memberships;
  std::vector<std::shared_ptr<const PairSizes>> pair_sizes;
  Outlines outlines;
  std::set<std::string> warned;
};

std::vector<Parameter> Library::parameters() {
  return {
      {"algorithm", Type::section, "{}", "How collectives are turned into messages",
       kAlgorithmCategory},
      {"protocol", Type::choice, "auto", "NCCL's protocol; auto is the tuner's, within NCCL_PROTO",
       "auto simple ll ll128"},
      {"chunk", Type::size, "auto",
       "The largest message of a collective; auto follows NCCL's rules", "1B..64GiB"},
      {"nccl", Type::section, "{}", "What differs from the scenario's section", "nccl"},
  };
}

Library::Library(const Settings& job, Network& network)
    : state_(std::make_unique<State>(job, network)) {}

Library::~Library() = default;

GroupId Library::add_group(std::vector<HostId> hosts, std::string_view algorithm) {
  const auto id = static_cast<GroupId>(state_->groups.size());
  Communicator& communicator =
      state_->groups
          .emplace_back(
              id, std::move(hosts), *state_,
              algorithm.empty() ? state_->job.section("algorithm").kind() : std::string(algorithm))
          .communicator;
  for (Rank rank = 0; rank < communicator.shape().ranks(); ++rank)
    state_->memberships[communicator.host(rank)].push_back({id, &communicator, rank});
  return id;
}

std::uint32_t Library::add_pair_sizes(std::shared_ptr<const PairSizes> sizes) {
  state_->pair_sizes.push_back(std::move(sizes));
  return static_cast<std::uint32_t>(state_->pair_sizes.size() - 1);
}

Library::Cost Library::announce(GroupId group, const Call& call) {
  State::Group& chosen = state_->groups.at(group);
  const Recipe* recipe = chosen.communicator.find(call);
  try {
    if (recipe == nullptr) recipe = &chosen.communicator.keep(call, state_->choose(chosen, call));
  } catch (const ValueError& error) {
    state_->job.fail("", error.what());
  }
  return {recipe->bytes, recipe->most_of_a_rank,
          recipe->plan ? recipe->plan->channels * recipe->plan->merged : 0};
}

std::unique_ptr<Caller> Library::caller(HostId host) {
  return make_caller(state_->memberships[host], state_->names);
}

GroupId Library::group_count() const { return static_cast<GroupId>(state_->groups.size()); }

const Communicator& Library::communicator(GroupId group) const {
  return state_->groups.at(group).communicator;
}

const PipeNames& Library::pipe_names() const { return state_->names; }

std::optional<Recipe> Library::resized(GroupId group, const Recipe& recipe, double share) const {
  const Communicator& members = communicator(group);
  Recipe smaller{.algorithm = recipe.algorithm};
  Call call = recipe.plan->call;
  call.size = scaled(call.size, share);
  if (call.op == Operation::all_to_all_v) {
    smaller.pair_sizes =
        std::make_shared<ScaledSizes>(*state_->pair_sizes.at(call.pair_sizes), share);
  }
  const PlanRequest request{members.shape(), state_->options, call, smaller.pair_sizes.get(),
                            recipe.plan->protocol};
  const Algorithm& algorithm = *state_->algorithms.at(recipe.algorithm);
  if (!algorithm.objection(request).empty()) return std::nullopt;
  std::unique_ptr<Plan> plan = algorithm.plan(request);
  plan->chunk = recipe.plan->chunk;
  for (const Plan::Tree& tree : plan->trees) {
    const std::optional<std::uint32_t> number = members.find(tree);
    if (!number) return std::nullopt;
    smaller.trees.push_back(*number);
  }
  smaller.plan = std::move(plan);
  if (!payloads_of(members, smaller)) return std::nullopt;
  smaller.bytes = scaled(recipe.bytes, share);
  smaller.most_of_a_rank = scaled(recipe.most_of_a_rank, share);
  return smaller;
}

std::vector<CollectiveRecord> Library::records(GroupId group) const {
  return state_->groups.at(group).communicator.records();
}

void Library::gather(const Ranks& ranks) {
  ranks.gather_in_turn(
      [this](Packer& out) {
        for (const State::Group& group : state_->groups) group.communicator.pack_calls(out);
      },
      [this](Unpacker& in) {
        for (State::Group& group : state_->groups) group.communicator.add_calls(in);
      });
}

std::unique_ptr<CallService> call_service_on(Network& network, const Settings& job) {
  if (auto* own = dynamic_cast<CallNetwork*>(&network)) return own->call_service(job);
  return std::make_unique<Library>(job, network);
}

bool algorithm_supports(const Settings& job, Operation op) {
  const Settings algorithm = job.section("algorithm");
  return algorithm.kind() == "auto" ||
         algorithm.make<AlgorithmMaker>()->supports(as_it_runs({op}).op);
}

}  // namespace netweave
