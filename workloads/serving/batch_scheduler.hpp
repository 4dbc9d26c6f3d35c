#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "core/random.hpp"
#include "workloads/serving/serving_plan.hpp"

namespace netweave {

// What happened to a call. Each field has one writer, and others read it only once they are told.
struct CallRecord {
  Time arrival = kNever;
  Time prefilling = kNever;
  Time prefilled = kNever;
  Time first_token = kNever;
  Time decoding = kNever;
  Time finish = kNever;
  std::uint32_t prefill_replica = 0;
  std::uint32_t decode_replica = 0;
};

// Decides which requests an instance admits, and what each of its passes holds. Requests are
// admitted in order, once a replica has room for their whole cache.
class BatchScheduler {
 public:
  struct PassRecord {
    Time start;
    Time finish;
    std::int64_t prompt_tokens;
    std::int64_t decoding;  // requests
  };
  struct Totals {
    std::int64_t passes = 0;
    std::int64_t decoding_passes = 0;
    std::int64_t decoded = 0;  // requests, summed over the passes
    std::int64_t prompt_tokens = 0;
    std::int64_t answer_tokens = 0;
    double occupancy = 0;  // the integral over time of the calls that it holds for decoding
  };

  // It keeps a record of its first `most_records` passes.
  BatchScheduler(const ServingPlan& plan, const ServingInstance& instance,
                 std::vector<CallRecord>& records, std::size_t most_records);

  // At a decoding instance a call has arrived; at another, it has room at its decoder.
  void enqueue(ModelCallId call, Time now);
  // Returns the calls that now have room here, and whose prompts another instance may read.
  [[nodiscard]] std::vector<ModelCallId> reserve(Time now);
  void on_cached(ModelCallId call, Time now);
  // The cache has left an instance that only prefills.
  void release(ModelCallId call);
  // Null if there is nothing to do.
  [[nodiscard]] std::shared_ptr<const InstanceBatch> begin_pass(Time now);
  // Returns the calls that have been answered since it was last asked.
  [[nodiscard]] std::vector<ModelCallId> take_answered() { return std::exchange(answered_, {}); }
  void end_pass(Time now);

  // The room that a call takes here.
  [[nodiscard]] std::int64_t tokens_held(ModelCallId call) const;
  [[nodiscard]] bool is_in_pass() const { return pass_ != nullptr; }
  // When a static batch closes after `now`, or kForever.
  [[nodiscard]] Time next_deadline(Time now) const;
  [[nodiscard]] std::size_t calls_left() const { return calls_left_; }
  [[nodiscard]] std::int64_t most_cached(std::int64_t replica) const {
    return replicas_[replica].most_reserved;
  }
  [[nodiscard]] const Totals& totals() const { return totals_; }
  [[nodiscard]] const std::vector<PassRecord>& passes() const { return passes_; }

  // What the report needs; see core/ranks/packing.hpp.
  static void fields(auto& self, auto& archive) {
    archive(self.totals_, self.passes_);
    for (auto& replica : self.replicas_) archive(replica.most_reserved);
  }

 private:
  struct Answer {
    ModelCallId call;
    std::int64_t tokens;
    Random random;
  };
  struct StaticBatch {
    std::vector<ModelCallId> calls;
    Time closes;
  };
  struct Replica {
    std::int64_t calls = 0;  // that it has admitted and still holds
    std::int64_t reserved = 0;
    std::int64_t most_reserved = 0;
    std::deque<PromptChunk> prompts;  // `before` is how far each has been read
    std::deque<ModelCallId> ready;    // with their caches, under continuous batching
    std::deque<StaticBatch> batches;
    std::vector<Answer> running;
  };

  [[nodiscard]] bool has_room(const Replica& replica, ModelCallId call) const;
  [[nodiscard]] std::int64_t prompt_budget(const ReplicaBatch& batch) const;
  void admit(std::size_t replica, Time now);
  void free(Replica& replica, ModelCallId call);
  void finish(ModelCallId call, Time now);
  void count_occupancy(Time now);
  void add_answers(Replica& replica, ReplicaBatch& batch, Time now);
  void add_chunks(Replica& replica, ReplicaBatch& batch);
  void admit_prompts(InstanceBatch& batch, Time now);

  const ServingPlan& plan_;
  const Fleet& fleet_;
  std::vector<CallRecord>& records_;
  std::int64_t capacity_;
  std::size_t calls_left_;
  std::size_t most_records_;
  std::deque<ModelCallId> waiting_;
  std::vector<Replica> replicas_;
  std::shared_ptr<const InstanceBatch> pass_;
  Time pass_start_ = 0;
  std::vector<ModelCallId> answered_;
  std::int64_t admitted_ = 0;  // on all replicas
  Time counted_until_ = 0;
  Totals totals_;
  std::vector<PassRecord> passes_;
};

// The shares of the plan's tokens that have been read from prompts and written to answers.
struct SharesDone {
  SharesDone(const ServingPlan& plan, const std::deque<BatchScheduler>& schedulers);

  double read = 0;
  double written = 0;
};

// By rank, at its peak.
std::vector<GpuMemory> peak_memory(const ServingPlan& plan,
                                   const std::deque<BatchScheduler>& schedulers);

}  // namespace netweave
