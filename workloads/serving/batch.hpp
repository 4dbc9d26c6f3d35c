#pragma once

#include <cstdint>
#include <vector>

namespace netweave {

// One request's use of a model: an index of ServingPlan::calls.
using ModelCallId = std::uint32_t;

struct PromptChunk {
  ModelCallId call = 0;
  std::int64_t before = 0;  // tokens of the prompt that earlier passes read
  std::int64_t tokens = 0;
  std::int64_t prompt = 0;

  [[nodiscard]] bool is_last() const { return before + tokens == prompt; }
};

// What one attention replica takes through the model in a pass.
struct ReplicaBatch {
  std::vector<PromptChunk> chunks;
  std::int64_t tokens = 0;    // of the chunks and of the answers
  std::int64_t decoding = 0;  // requests
  std::int64_t cached = 0;    // tokens that those hold

  // See core/ranks/packing.hpp.
  static void fields(auto& self, auto& archive) {
    archive(self.chunks, self.tokens, self.decoding, self.cached);
  }
};

// One pass of an instance.
struct InstanceBatch {
  struct MicroBatch {
    std::size_t pattern = 0;  // an index of the instance's exchanges
    double load_scale = 1;
  };

  std::vector<ReplicaBatch> replicas;
  std::vector<MicroBatch> micro_batches;

  static void fields(auto& self, auto& archive) { archive(self.replicas, self.micro_batches); }
};

}  // namespace netweave
