#include "sim/forecast/forecast_facts.hpp"

#include <cmath>

#include "core/format.hpp"

namespace netweave {
namespace {

// A sum over all links or steps may be too large for an integer.
Summary::Value whole(std::optional<double> value) {
  if (!value) return {};
  if (*value >= static_cast<double>(kForever)) return *value;
  return std::int64_t{std::llround(*value)};
}

class Keys {
 public:
  Keys(std::string prefix, Summary& facts) : prefix_(std::move(prefix)), facts_(facts) {}

  void add(std::string_view key, Summary::Value value) {
    facts_.entries.push_back({fmt::format("{}.{}", prefix_, key), std::move(value)});
  }

  void add_figures(std::optional<double> step, const Forecast::Traffic& traffic,
                   const std::optional<GpuMemory>& memory) {
    add("step_ps", whole(step));
    for (std::size_t index = 0; index < kParallelismNames.size(); ++index) {
      add(fmt::format("bytes_by_parallelism.{}", kParallelismNames.at(index)),
          whole(traffic.by_parallelism.at(index)));
    }
    for (const auto& [name, bytes] : traffic.by_tier) add("bytes_by_tier." + name, whole(bytes));
    if (!memory) {
      add("gpu_memory_bytes", {});
      return;
    }
    add("gpu_memory_bytes.weights", whole(memory->weights));
    add("gpu_memory_bytes.gradients", whole(memory->gradients));
    add("gpu_memory_bytes.optimizer", whole(memory->optimizer));
    add("gpu_memory_bytes.activations", whole(memory->activations));
    add("gpu_memory_bytes.kv_cache", whole(memory->kv_cache));
    add("gpu_memory_bytes.total", whole(memory->total()));
  }

 private:
  std::string prefix_;
  Summary& facts_;
};

}  // namespace

void add_forecast(const Forecast& forecast, Summary& facts) {
  std::optional<double> step;
  std::optional<GpuMemory> memory;
  int jobs = 0;
  for (const Forecast::OfWorkload& own : forecast.workloads) {
    if (own.is_job) step = ++jobs == 1 ? own.step : std::nullopt;
    if (own.memory) memory = fuller(memory.value_or(GpuMemory{}), *own.memory);
  }
  Keys all("estimate", facts);
  all.add_figures(step, forecast.traffic, memory);
  all.add("wall_s.packet", forecast.packet_seconds);
  all.add("wall_s.flow",
          forecast.flow_seconds ? Summary::Value(*forecast.flow_seconds) : Summary::Value());
  for (std::size_t position = 0; position < forecast.workloads.size(); ++position) {
    const Forecast::OfWorkload& own = forecast.workloads[position];
    Keys keys(fmt::format("estimate.workloads.{}", position), facts);
    keys.add("name", own.name);
    keys.add_figures(own.step, own.traffic, own.memory);
  }
}

}  // namespace netweave
