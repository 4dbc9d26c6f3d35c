// The part of Deployment that adds up what a GPU holds.
#include <algorithm>

#include "workloads/models/deployment.hpp"

namespace netweave {
namespace {

// Adam keeps a master weight and two moments, of four bytes each.
constexpr double kOptimizerBytes = 12;
// The loss is computed in FP32.
constexpr double kLogitBytes = 4;

double as_real(std::int64_t value) { return static_cast<double>(value); }

}  // namespace

// Korthikanti et al. (2022), with attention scores never kept. For GPT's shape and two-byte values
// this is their 10 + 24/t bytes for each hidden value, or 34/t with sequence parallelism.
double Deployment::activations_of(std::int64_t block, bool keeps_only_input) const {
  const double tensor = as_real(layout_.tensor);
  if (block == kEmbeddingBlock) return 0;
  if (block == kOutputBlock)
    return as_real(tokens()) * as_real(shape_.vocabulary) * kLogitBytes / tensor;
  const double hidden = as_real(shape_.hidden) / (layout_.splits_sequence ? tensor : 1);
  if (keeps_only_input) return as_real(tokens()) * hidden * as_real(value_size_);
  // The inputs of two norms, of attention and of the feed-forward part, and two masks of a byte.
  const double outside = hidden * ((4 * as_real(value_size_)) + 2);
  std::int64_t inside = shape_.query_width() + shape_.key_value_width() + shape_.output_width();
  if (shape_.has_experts(block)) {
    inside += ((shape_.top_k + shape_.shared_experts) * shape_.expert_ffn * shape_.ffn_matrices) +
              (shape_.top_k * shape_.hidden);
  } else {
    inside += shape_.ffn * shape_.ffn_matrices;
  }
  return as_real(tokens()) * (outside + (as_real(inside * value_size_) / tensor));
}

// A micro-batch's activations stay from its forward pass until its backward pass.
double Deployment::peak_activations(std::int64_t stage, Work work) const {
  std::vector<double> of_chunk(layout_.chunks);
  double largest = 0;
  double largest_layer = 0;
  for (std::int64_t chunk = 0; chunk < layout_.chunks; ++chunk) {
    for (const std::int64_t block : blocks(stage, chunk)) {
      of_chunk[chunk] += activations_of(block, recomputes_);
      largest = std::max(largest, activations_of(block, false));
      if (block >= 0) largest_layer = std::max(largest_layer, activations_of(block, false));
    }
  }
  if (work == Work::forward) return largest;
  double held = 0;
  double peak = 0;
  for (const PipelinePass& pass : passes(stage, work)) {
    held += pass.is_forward ? of_chunk[pass.chunk] : -of_chunk[pass.chunk];
    peak = std::max(peak, held);
  }
  return peak + (recomputes_ ? largest_layer : 0);
}

// ZeRO's stages divide the optimizer's state, then the gradients, and then the weights among the
// replicas (Rajbhandari et al., 2020).
GpuMemory Deployment::memory_of(std::int64_t stage, Work work) const {
  double common = 0;
  double routed = 0;
  for (std::int64_t chunk = 0; chunk < layout_.chunks; ++chunk) {
    for (const std::int64_t block : blocks(stage, chunk)) {
      if (block == kOutputBlock && shape_.is_tied && layout_.pipeline == 1) continue;
      common += block < 0 ? shape_.embedding_weights() : shape_.common_weights(block);
      if (block >= 0) routed += shape_.routed_weights(block);
    }
  }
  const double whole = (common / as_real(layout_.tensor)) + (routed / as_real(layout_.expert));
  const double shard = (common + routed) / as_real(layout_.stage_size());
  const auto held = [&](std::int64_t zero) { return layout_.zero >= zero ? shard : whole; };
  const bool trains = work != Work::forward;
  return {.weights = held(3) * as_real(value_size_),
          .gradients = trains ? held(2) * as_real(gradient_size_) : 0,
          .optimizer = trains ? held(1) * kOptimizerBytes : 0,
          .activations = peak_activations(stage, work)};
}

GpuMemory Deployment::memory(Work work) const {
  GpuMemory fullest;
  for (std::int64_t stage = 0; stage < layout_.pipeline; ++stage)
    fullest = fuller(fullest, memory_of(stage, work));
  return fullest;
}

}  // namespace netweave
