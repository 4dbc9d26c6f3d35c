#include "workloads/serving/serving_run.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "core/format.hpp"

namespace netweave {
namespace {

constexpr std::size_t kMostPassRows = 1'000'000;
// An Envelope's tag is its call. Its detail is the decoding rank for a piece of a cache, or this.
constexpr std::uint32_t kNextCall = kNoId;

Task message(Rank to, Bytes bytes, ModelCallId call, const Job& labels, std::string_view name) {
  const auto number = std::ranges::find(labels.names, name) - labels.names.begin();
  return Task::send(to, bytes, call, Parallelism::other)
      .on(kNoStream)
      .named(static_cast<std::uint32_t>(number));
}

// Adds up the pieces of caches that come to one rank.
class CacheArrivals {
 public:
  explicit CacheArrivals(const ServingPlan& plan) : plan_(plan) {}

  // Returns the size of the decoding rank's share, if this completes it.
  std::optional<Bytes> add(const Envelope& piece) {
    const ServingInstance& decoder = plan_.decoder_of(piece.tag);
    const Bytes whole = plan_.cache_size(
        piece.tag, (piece.detail - decoder.leader) % decoder.fleet->replica_size());
    Bytes& arrived = bytes_[{piece.tag, piece.detail}];
    arrived += piece.bytes;
    if (arrived < whole) return std::nullopt;
    bytes_.erase({piece.tag, piece.detail});
    return whole;
  }

 private:
  const ServingPlan& plan_;
  std::map<std::pair<ModelCallId, Rank>, Bytes> bytes_;
};

// The ranks of a decoding replica that get some of a call's cache, which are its first.
std::int64_t shards_of(const ServingPlan& plan, ModelCallId call) {
  const Layout& layout = plan.decoder_of(call).fleet->model().layout;
  return layout.tensor * std::min(layout.context, plan.calls[call].prompt);
}

// Feeds an instance's scheduler, and carries out what it decides.
class Leader {
 public:
  Leader(ServingRun& run, std::size_t instance, const Job& labels)
      : run_(run),
        plan_(run.plan),
        instance_(plan_.instances[instance]),
        scheduler_(run.schedulers[instance]),
        labels_(labels) {}

  // It acts on its timer, so that it sees all that happens at one instant together.
  void act_at(DrivenRank& rank, Time time) {
    if (time < kForever && timers_.insert(time).second) rank.set_timer(time);
  }

  void on_call(DrivenRank& rank, ModelCallId call) {
    scheduler_.enqueue(call, rank.now());
    act_at(rank, rank.now());
  }

  void on_note(DrivenRank& rank, const ServingNote& note) {
    using enum ServingNote::Kind;
    if (note.kind == pass_ended) {
      if (--ranks_in_pass_ > 0) return;
      scheduler_.end_pass(rank.now());
    } else if (note.kind == shard_cached) {
      if (++shards_cached_[note.call] < shards_of(plan_, note.call)) return;
      shards_cached_.erase(note.call);
      scheduler_.on_cached(note.call, rank.now());
      tell_prefiller(rank, {released, note.call});
    } else if (note.kind == reserved) {
      scheduler_.enqueue(note.call, rank.now());
    } else {
      scheduler_.release(note.call);
    }
    act_at(rank, rank.now());
  }

  void on_timer(DrivenRank& rank) {
    const Time now = rank.now();
    timers_.erase(now);
    if (has_stopped_) return;
    act_at(rank, take_arrivals(now));
    for (const ModelCallId call : scheduler_.reserve(now))
      tell_prefiller(rank, {ServingNote::Kind::reserved, call});
    call_tools(rank);
    if (scheduler_.is_in_pass()) return;
    if (auto batch = scheduler_.begin_pass(now)) {
      ranks_in_pass_ = instance_.fleet->instance_size();
      tell_all(rank, {.kind = ServingNote::Kind::pass, .batch = std::move(batch)});
    } else if (scheduler_.calls_left() == 0 && tools_.empty()) {
      has_stopped_ = true;
      tell_all(rank, {ServingNote::Kind::stop});
    } else {
      act_at(rank, scheduler_.next_deadline(now));
    }
  }

 private:
  // Returns when the next one comes.
  Time take_arrivals(Time now) {
    if (!instance_.fleet->duties().decodes) return kForever;
    for (; next_call_ < instance_.calls.size(); ++next_call_) {
      const ModelCallId call = instance_.calls[next_call_];
      if (!plan_.is_first(call)) continue;
      if (plan_.arrival_of(call) > now) return plan_.arrival_of(call);
      scheduler_.enqueue(call, now);
    }
    return kForever;
  }

  void call_tools(DrivenRank& rank) {
    for (const ModelCallId call : scheduler_.take_answered()) {
      if (!plan_.is_last(call)) tools_.emplace(rank.now() + plan_.delay_before(call + 1), call + 1);
    }
    for (; !tools_.empty() && tools_.begin()->first <= rank.now(); tools_.erase(tools_.begin())) {
      const ModelCallId call = tools_.begin()->second;
      rank.send(message(plan_.decoder_of(call).leader, plan_.message_size(call), call, labels_,
                        "next_call"),
                kNextCall);
    }
    if (!tools_.empty()) act_at(rank, tools_.begin()->first);
  }

  void tell_prefiller(DrivenRank& rank, const ServingNote& note) {
    run_.post(rank, instance_.leader, plan_.instances[plan_.calls[note.call].prefiller].leader,
              note);
  }
  void tell_all(DrivenRank& rank, const ServingNote& note) {
    for (Rank to = instance_.leader; to < instance_.end(); ++to)
      run_.post(rank, instance_.leader, to, note);
  }

  ServingRun& run_;
  const ServingPlan& plan_;
  const ServingInstance& instance_;
  BatchScheduler& scheduler_;
  const Job& labels_;
  std::size_t next_call_ = 0;
  std::int64_t ranks_in_pass_ = 0;
  bool has_stopped_ = false;
  std::set<Time> timers_;
  std::map<ModelCallId, std::int64_t> shards_cached_;
  std::set<std::pair<Time, ModelCallId>> tools_;  // the calls that follow them, by when they end
};

class InstanceDriver final : public Driver {
 public:
  InstanceDriver(ServingRun& run, std::size_t instance, Rank rank,
                 const std::vector<std::string>& names)
      : run_(run),
        plan_(run.plan),
        instance_(plan_.instances[instance]),
        fleet_(*instance_.fleet),
        rank_(rank),
        labels_{.names = names},
        arrivals_(plan_) {
    if (rank == instance_.leader) leader_ = std::make_unique<Leader>(run, instance, labels_);
  }

  void start(DrivenRank& rank) override {
    if (leader_) leader_->act_at(rank, rank.now());
  }
  void on_timer(DrivenRank& rank) override { leader_->on_timer(rank); }

  void on_signal(DrivenRank& rank, Rank from) override {
    ServingNote note = run_.take(from, rank_);
    if (note.kind == ServingNote::Kind::pass) {
      batch_ = std::move(note.batch);
      Script script(labels_, plan_.settings);
      fleet_.write(*batch_, rank_, !fleet_.duties().decodes && !chunks().empty(), script);
      rank.run(script.take());
    } else if (note.kind == ServingNote::Kind::stop) {
      has_stopped_ = true;
    } else {
      leader_->on_note(rank, note);
    }
  }

  void on_message(DrivenRank& rank, const Envelope& envelope) override {
    if (envelope.detail == kNextCall) {
      leader_->on_call(rank, envelope.tag);
    } else if (arrivals_.add(envelope)) {
      run_.post(rank, rank_, instance_.leader, {ServingNote::Kind::shard_cached, envelope.tag});
    }
  }

  void on_mark(DrivenRank& rank, std::uint32_t number) override {
    const std::int64_t layers = fleet_.model().shape.layers;
    const std::int64_t source = (rank_ - instance_.leader) % fleet_.replica_size();
    for (const PromptChunk& chunk : chunks()) {
      const bool is_end = chunk.is_last() && number + 1 == layers;
      if (is_end && source == 0) run_.records[chunk.call].prefilled = rank.now();
      if (plan_.is_layerwise) {
        send_cache(rank, chunk, source, 1);
      } else if (is_end) {
        send_cache(rank, {chunk.call, 0, chunk.prompt, chunk.prompt}, source, layers);
      }
    }
  }

  void on_pass_end(DrivenRank& rank) override {
    run_.post(rank, rank_, instance_.leader, {ServingNote::Kind::pass_ended});
  }

  [[nodiscard]] bool finished() const override { return has_stopped_; }
  [[nodiscard]] std::string waiting_for() const override {
    return leader_ ? "a request, a KV cache, or its instance's other ranks"
                   : fmt::format("the next pass from rank {}", instance_.leader);
  }

 private:
  [[nodiscard]] const std::vector<PromptChunk>& chunks() const {
    return batch_->replicas[(rank_ - instance_.leader) / fleet_.replica_size()].chunks;
  }

  void send_cache(DrivenRank& rank, const PromptChunk& chunk, std::int64_t source,
                  std::int64_t layers) {
    const Rank first =
        plan_.decoder_of(chunk.call).first_of(run_.records[chunk.call].decode_replica);
    for (const auto& [shard, bytes] : plan_.pieces_of(chunk, source)) {
      const Rank decoder = first + static_cast<Rank>(shard);
      const Rank to = plan_.pool > 0 ? plan_.pool_rank(chunk.call, shard) : decoder;
      rank.send(message(to, bytes * layers, chunk.call, labels_, "kv_cache"), decoder);
    }
  }

  ServingRun& run_;
  const ServingPlan& plan_;
  const ServingInstance& instance_;
  const Fleet& fleet_;
  Rank rank_;
  Job labels_;  // has only the names, which a Script looks up
  CacheArrivals arrivals_;
  std::unique_ptr<Leader> leader_;
  std::shared_ptr<const InstanceBatch> batch_;
  bool has_stopped_ = false;
};

// Passes on each decoding rank's share of a cache, once it has all of it.
class PoolDriver final : public Driver {
 public:
  PoolDriver(const ServingPlan& plan, std::int64_t shares, const std::vector<std::string>& names)
      : labels_{.names = names}, arrivals_(plan), shares_left_(shares) {}

  void start(DrivenRank& /*rank*/) override {}
  void on_timer(DrivenRank& /*rank*/) override {}
  void on_signal(DrivenRank& /*rank*/, Rank /*from*/) override {}
  void on_mark(DrivenRank& /*rank*/, std::uint32_t /*number*/) override {}
  void on_pass_end(DrivenRank& /*rank*/) override {}

  void on_message(DrivenRank& rank, const Envelope& envelope) override {
    if (const auto whole = arrivals_.add(envelope)) {
      rank.send(message(envelope.detail, *whole, envelope.tag, labels_, "kv_cache"),
                envelope.detail);
      --shares_left_;
    }
  }

  [[nodiscard]] bool finished() const override { return shares_left_ == 0; }
  [[nodiscard]] std::string waiting_for() const override {
    return fmt::format("{} more shares of KV caches", shares_left_);
  }

 private:
  Job labels_;
  CacheArrivals arrivals_;
  std::int64_t shares_left_;
};

}  // namespace

ServingRun::ServingRun(const ServingPlan& serving_plan)
    : plan(serving_plan),
      records(plan.calls.size()),
      pool_shares(plan.pool),
      inboxes_(plan.first_of_pool) {
  for (const ServingInstance& instance : plan.instances)
    schedulers.emplace_back(plan, instance, records, kMostPassRows / plan.instances.size());
  for (ModelCallId call = 0; plan.pool > 0 && call < plan.calls.size(); ++call) {
    for (std::int64_t shard = 0; plan.moves_cache(call) && shard < shards_of(plan, call); ++shard)
      ++pool_shares[plan.pool_rank(call, shard) - plan.first_of_pool];
  }
}

void ServingRun::post(DrivenRank& rank, Rank from, Rank to, ServingNote note) {
  if (roles_.empty() || split_.is_here(roles_[to].host)) {
    file(from, to, std::move(note));
  } else {
    split_.tell(roles_[to].host, channel_, [&](Packer& out) {
      out(from, to);
      pack(note, out);
    });
  }
  rank.signal(to);
}

void ServingRun::file(Rank from, Rank to, ServingNote note) {
  const std::scoped_lock guard(inboxes_[to].lock);
  inboxes_[to].notes.emplace(from, std::move(note));
}

ServingNote ServingRun::take(Rank from, Rank to) {
  Inbox& inbox = inboxes_[to];
  const std::scoped_lock guard(inbox.lock);
  return std::move(inbox.notes.extract(inbox.notes.lower_bound(from)).mapped());
}

std::unique_ptr<Driver> make_serving_driver(ServingRun& run, Rank rank,
                                            const std::vector<std::string>& names) {
  const ServingPlan& plan = run.plan;
  if (rank >= plan.first_of_pool)
    return std::make_unique<PoolDriver>(plan, run.pool_shares[rank - plan.first_of_pool], names);
  const auto after = std::ranges::upper_bound(plan.instances, rank, {}, &ServingInstance::leader);
  return std::make_unique<InstanceDriver>(run, after - plan.instances.begin() - 1, rank, names);
}

}  // namespace netweave
