#include "tests/support/data_flow.hpp"

#include <algorithm>

#include "collectives/tuner.hpp"
#include "core/format.hpp"

namespace netweave::test {
namespace {

// The registry's factories take no context.
DataFlow* watcher = nullptr;

std::uint64_t only(Rank rank) { return std::uint64_t{1} << rank; }

// A generator is resumed when its step has ended. With channel_rate so high that steps do no work,
// that is also when the step's messages leave.
Steps watch(Steps steps, Rank rank) {
  std::vector<Step> message;
  while (const Step* step = steps.next()) {
    co_yield *step;
    message.push_back(*step);
    if (step->is_continued) continue;
    for (const Step& part : message) watcher->follow(rank, part);
    message.clear();
  }
}

class WatchedPlan final : public Plan {
 public:
  WatchedPlan(const PlanRequest& request, std::unique_ptr<Plan> inner)
      : Plan(*inner), inner_(std::move(inner)), asked_(shape.ranks()) {
    watcher->begin(request, *this);
  }

  // A rank's blocks are made for the outline, to count its receives, and then to run.
  [[nodiscard]] Blocks blocks(Rank rank, Bytes largest) const override {
    Blocks all = inner_->blocks(rank, largest);
    if (++asked_[rank] < 3) return all;
    for (Block& block : all) block.steps = watch(std::move(block.steps), rank);
    return all;
  }

 private:
  std::unique_ptr<Plan> inner_;
  mutable std::vector<int> asked_;
};

class Watched final : public Algorithm {
 public:
  explicit Watched(const Settings& settings)
      : inner_(settings.section("inner").make<AlgorithmMaker>()) {}

  [[nodiscard]] bool supports(Operation op) const override { return inner_->supports(op); }
  [[nodiscard]] std::string objection(const PlanRequest& request) const override {
    return inner_->objection(request);
  }
  [[nodiscard]] std::unique_ptr<Plan> plan(const PlanRequest& request) const override {
    return std::make_unique<WatchedPlan>(request, inner_->plan(request));
  }

 private:
  std::unique_ptr<Algorithm> inner_;
};

std::unique_ptr<Algorithm> make_watched(const Settings& settings) {
  return std::make_unique<Watched>(settings);
}

const Registration<AlgorithmMaker> registration{
    {.category = kAlgorithmCategory,
     .kind = "test_watched",
     .help = "For tests.",
     .parameters = {{"inner", Type::section, "ring", "What runs", kAlgorithmCategory}}},
    make_watched};

}  // namespace

DataFlow::DataFlow() { watcher = this; }
DataFlow::~DataFlow() { watcher = nullptr; }

void DataFlow::begin(const PlanRequest& request, const Plan& plan) {
  plan_ = &plan;
  sizes_ = request.pair_sizes;
  if (plan.call.op != Operation::all_gather) return;
  // Only its owner has a part at first, and then it has all that there is of it.
  const Rank ranks = plan.shape.ranks();
  for (Rank rank = 0; rank < ranks; ++rank) {
    Buffer& held = buffer(rank, 0, 0) = {{0, 0}};
    for (int channel = 0; channel < plan.channels; ++channel)
      write(held, plan.on_channel(channel).part(rank, ranks), only(ranks) - 1);
  }
}

DataFlow::Buffer& DataFlow::buffer(Rank rank, Rank origin, Rank target) {
  return buffers_.try_emplace({rank, origin, target}, Buffer{{0, only(rank)}}).first->second;
}

std::deque<DataFlow::Message>& DataFlow::pipe(Rank writer, Rank reader, Peer peer) {
  return pipes_[{writer, reader, peer.is_tree() ? peer : Peer{0, peer.pipe_index}}];
}

// Zero unless the whole range holds the same.
DataFlow::Ranks DataFlow::read(Buffer& held, Extent range) {
  auto part = std::prev(held.upper_bound(range.offset));
  const Ranks first = part->second;
  for (; part != held.end() && part->first < range.end(); ++part) {
    if (part->second != first) return 0;
  }
  return first;
}

void DataFlow::write(Buffer& held, Extent range, Ranks ranks) {
  if (range.bytes == 0) return;
  held.try_emplace(range.end(), std::prev(held.upper_bound(range.end()))->second);
  held.erase(held.lower_bound(range.offset), held.lower_bound(range.end()));
  held[range.offset] = ranks;
}

void DataFlow::add(Ranks& sum, Ranks more) {
  if ((sum & more) != 0) fault_ = "a contribution is added twice";
  sum |= more;
}

DataFlow::Ranks DataFlow::receive(Rank rank, Peer peer, const Step& step) {
  Ranks sum = 0;
  for (const Rank writer :
       peer.is_tree() ? plan_->trees[peer.rank].sources : std::vector{peer.rank}) {
    std::deque<Message>& messages = pipe(writer, rank, peer);
    if (messages.empty()) {
      fault_ = "a step ends before its data has left";
      continue;
    }
    const Step& sent = messages.front().step;
    if (std::tuple(sent.data.offset, sent.data.bytes, sent.origin, sent.target) !=
        std::tuple(step.data.offset, step.data.bytes, step.origin, step.target))
      fault_ = "a message is taken for another";
    add(sum, messages.front().ranks);
    messages.pop_front();
  }
  return sum;
}

void DataFlow::follow(Rank rank, const Step& step) {
  if (step.data.bytes == 0 || (step.from.empty() && step.to.empty())) return;
  if (step.data.bytes > plan_->chunk) fault_ = "a message is longer than a chunk";
  Buffer& held = buffer(rank, step.origin, step.target);
  Ranks result = step.from.empty() || step.reduces ? read(held, step.data) : 0;
  for (const Peer& peer : step.from) add(result, receive(rank, peer, step));
  write(held, step.data, result);
  for (const Peer& peer : step.to) {
    for (const Rank reader :
         peer.is_tree() ? plan_->trees[peer.rank].destinations : std::vector{peer.rank})
      pipe(rank, reader, peer).push_back({step, result});
  }
}

void DataFlow::expect(Rank rank, Extent range, Ranks ranks, Rank origin, Rank target) {
  if (range.bytes == 0 || read(buffer(rank, origin, target), range) == ranks) return;
  fault_ = fmt::format("rank {} has the wrong data from byte {}", rank, range.offset);
}

void DataFlow::expect_pair(Rank origin, Rank target) {
  const Call& call = plan_->call;
  const Rank ranks = plan_->shape.ranks();
  const bool is_next = target == (origin + 1) % ranks;
  const Extent whole{0, call.size};
  const std::map<Operation, Bytes> bytes{
      {Operation::all_to_all, whole.part(target, ranks).bytes},
      {Operation::all_to_all_v, sizes_ == nullptr ? 0 : sizes_->between(origin, target)},
      {Operation::gather, target == call.root ? whole.part(origin, ranks).bytes : 0},
      {Operation::scatter, origin == call.root ? whole.part(target, ranks).bytes : 0},
      {Operation::send_recv, is_next ? call.size : 0},
      {Operation::send, is_next && origin == call.root ? call.size : 0}};
  expect(target, {0, bytes.at(call.op)}, only(origin), origin, target);
}

std::string DataFlow::fault() {
  if (plan_ == nullptr) return "it did not run";
  const Call& call = plan_->call;
  const Rank ranks = plan_->shape.ranks();
  const Ranks all = only(ranks) - 1;
  for (Rank rank = 0; rank < ranks; ++rank) {
    if (call.op == Operation::all_reduce || call.op == Operation::all_gather ||
        (call.op == Operation::reduce && rank == call.root))
      expect(rank, {0, call.size}, all);
    if (call.op == Operation::broadcast) expect(rank, {0, call.size}, only(call.root));
    for (Rank other = 0; other < ranks; ++other) {
      if (other != rank && is_pairwise(call.op)) expect_pair(other, rank);
    }
    for (int channel = 0; call.op == Operation::reduce_scatter && channel < plan_->channels;
         ++channel)
      expect(rank, plan_->on_channel(channel).part(rank, ranks), all);
  }
  if (!std::ranges::all_of(pipes_, [](const auto& entry) { return entry.second.empty(); }))
    return "a message is never used";
  return fault_;
}

}  // namespace netweave::test
