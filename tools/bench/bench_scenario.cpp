#include "tools/bench/bench_scenario.hpp"

#include <algorithm>
#include <cctype>
#include <mutex>

#include "core/display/log.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "sim/pipeline.hpp"
#include "sim/summary/summary.hpp"

namespace netweave {
namespace {

bool is_of_kind(const Config& workload, const std::string& kind) {
  const Config* named = workload.is_map() ? workload.find("kind") : &workload;
  return named == nullptr || lower_case(named->text) == kind;
}

}  // namespace

BenchScenario::BenchScenario(ScenarioSource source, const std::string& kind,
                             const std::string& origin, int threads)
    : source_(std::move(source)), threads_(threads) {
  const Config& whole = source_.whole();
  Config kept = Config::list(whole.where);
  if (const Config* all = whole.find("workloads"); all != nullptr && !all->is_null()) {
    if (!all->is_list()) throw InputError(all->where, "workloads: expected a list");
    const auto own = std::ranges::find_if(
        all->children, [&](const Config& workload) { return is_of_kind(workload, kind); });
    if (own != all->children.end()) kept.children.push_back(*own);
    if (const std::size_t others = all->children.size() - kept.children.size(); others > 0)
      warn(fmt::format("the benchmark runs alone, without {} of the scenario's workloads", others));
  }
  changes_.push_back({"workloads", std::move(kept)});
  set_workload("kind", kind, origin);
  // These keys refer to the scenario's own workloads, so they are removed.
  for (const char* key : {"expect", "probes", "packet_trace", "distributions", "learning"}) {
    if (whole.find(key) != nullptr) changes_.push_back({key, {}});
  }
  if (const Config* engine = whole.find("engine");
      engine != nullptr && engine->find("zoom") != nullptr)
    changes_.push_back({"engine.zoom", {}});
  if (const Config* stop = whole.find("stop"); stop != nullptr && stop->find("time") != nullptr)
    changes_.push_back({"stop.time", {}});
}

void BenchScenario::set(const std::string& path, const std::string& value,
                        const std::string& origin) {
  changes_.push_back({path, Config::scalar(value, Location::in(origin))});
}

void BenchScenario::set_fitted(const std::string& path, const std::string& value) {
  set(path, value, "--fit " + path);
  changes_.back().value.where.author = Author::command_line;
}

Settings BenchScenario::resolved() const {
  std::vector<ScenarioChange> quiet = changes_;
  quiet.push_back({"telemetry", Config::scalar("off")});
  Settings scenario = source_.resolve(quiet);
  if (scenario.has("reuse"))
    scenario.fail("reuse", "must be off, as a benchmark measures every call");
  if (scenario.section("engine").kind() == "flow" &&
      scenario.sections("workloads").front().kind() == "perftest")
    scenario.fail("engine",
                  "must be packet, as perftest measures packets; add --set engine=packet");
  return scenario;
}

Results BenchScenario::run() const {
  const Settings scenario = resolved();
  Results results = RunPipeline(scenario, RunPipeline::Clock::now(), {}, threads_)
                        .run({.threads = threads_})
                        .results;
  for (const std::string& warning : scenario.findings().warnings) {
    // That holds for one size, and each row shows its algorithm.
    if (warning.find("NCCL_COLLNET_ENABLE: has no effect") == std::string::npos) warn(warning);
  }
  // An empty collective leaves the fabric idle, which deserves no warning.
  if (results.packets.data_sent > 0) {
    for (const std::string& warning : results.warnings) warn(warning);
  }
  if (results.status != Status::complete) {
    throw UnfinishedRun(
        fmt::format("{}: {}", name_of(results.status), join(results.diagnosis, "\n  ")));
  }
  return results;
}

void BenchScenario::warn(const std::string& message) const {
  if (!muted_.empty() && message.starts_with(muted_)) return;
  static std::mutex mutex;  // copies run side by side
  const std::scoped_lock lock(mutex);
  if (warnings_->insert(message).second) Log().warning(message);
}

}  // namespace netweave
