// The part of ServingRun that works across MPI ranks.
#include <algorithm>

#include "workloads/serving/serving_run.hpp"

namespace netweave {
namespace {

// The calls whose caches the note's reader may send. Of their records, only `decode_replica` is
// read outside the instance that writes it.
std::vector<ModelCallId> calls_to_prefill(const ServingNote& note) {
  if (note.kind == ServingNote::Kind::reserved) return {note.call};
  std::vector<ModelCallId> calls;
  if (!note.batch) return calls;
  for (const ReplicaBatch& replica : note.batch->replicas) {
    for (const PromptChunk& chunk : replica.chunks) calls.push_back(chunk.call);
  }
  return calls;
}

// Each field is written once, and is at its least until then.
void merge_record(CallRecord& record, const CallRecord& other) {
  for (const auto time : {&CallRecord::arrival, &CallRecord::prefilling, &CallRecord::prefilled,
                          &CallRecord::first_token, &CallRecord::decoding, &CallRecord::finish})
    record.*time = std::max(record.*time, other.*time);
  for (const auto replica : {&CallRecord::prefill_replica, &CallRecord::decode_replica})
    record.*replica = std::max(record.*replica, other.*replica);
}

}  // namespace

void ServingRun::split(const Split& split, std::span<const Role> roles) {
  split_ = split;
  roles_ = roles;
  channel_ = split.open_channel([this](Unpacker& in) {
    const auto [from, to] = in.take<std::pair<Rank, Rank>>();
    file(from, to, unpack(in));
  });
}

void ServingRun::pack(const ServingNote& note, Packer& out) const {
  out(note.kind, note.call);
  if (note.kind == ServingNote::Kind::pass) out(*note.batch);
  for (const ModelCallId call : calls_to_prefill(note)) out(records[call].decode_replica);
}

ServingNote ServingRun::unpack(Unpacker& in) {
  ServingNote note{};
  in(note.kind, note.call);
  if (note.kind == ServingNote::Kind::pass)
    note.batch = std::make_shared<const InstanceBatch>(in.take<InstanceBatch>());
  for (const ModelCallId call : calls_to_prefill(note)) in(records[call].decode_replica);
  return note;
}

void ServingRun::gather() {
  split_.ranks().gather_in_turn(
      [this](Packer& out) {
        for (const CallRecord& record : records) out(record);
        for (std::size_t instance = 0; instance < schedulers.size(); ++instance) {
          if (split_.is_here(roles_[plan.instances[instance].leader].host))
            out(instance, schedulers[instance]);
        }
      },
      [this](Unpacker& in) {
        for (CallRecord& record : records) merge_record(record, in.take<CallRecord>());
        while (!in.at_end()) in(schedulers.at(in.take<std::size_t>()));
      });
}

}  // namespace netweave
