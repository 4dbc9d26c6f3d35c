#include "tools/story/rerun.hpp"

#include <algorithm>
#include <filesystem>

#include "core/format.hpp"
#include "core/io/file_hash.hpp"
#include "core/io/yaml.hpp"
#include "core/system/plugins.hpp"
#include "sim/result/result_source.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/version.hpp"

namespace netweave::story {
namespace {

[[noreturn]] void refuse(const Request& request, const std::string& reason) {
  throw InputError(Location::in(request.result_path),
                   fmt::format("--{} repeats the run, but {}", name_of(request.subject), reason));
}

void check_repeatable(const hdf5::Source& result, const Request& request) {
  if (result.text_attribute("status") == "interrupted")
    refuse(request, "it was interrupted; run it to its end, or set stop.time");
  if (result.open("summary").read<std::string>().at(0).find(kChangedByPython) != std::string::npos)
    refuse(request, "Python changed it on its way; run it with packet_trace to see its packets");
  for (const auto& [path, hash] : listed_files(result, "inputs")) {
    if (std::error_code absent; !std::filesystem::is_regular_file(path, absent))
      refuse(request, fmt::format("its input {} is gone; put it back", path));
    if (sha256_of_file(path) != hash)
      refuse(request, fmt::format("its input {} has changed; restore it, or run again", path));
  }
  for (const auto& [path, hash] : listed_files(result, "plugins")) {
    const auto has_hash = [&](const Plugin& plugin) { return plugin.file.sha256 == hash; };
    const auto has_path = [&](const Plugin& plugin) { return plugin.file.path == path; };
    if (std::ranges::any_of(loaded_plugins(), has_hash)) continue;
    refuse(request, std::ranges::any_of(loaded_plugins(), has_path)
                        ? fmt::format("its plug-in {} has changed; restore it, or run again", path)
                        : fmt::format("that needs --plugin {} as it was in the run", path));
  }
}

// A packet run with `reuse` is one that the flow engine refused, perhaps only for its probes.
std::string bare_scenario(const hdf5::Source& result) {
  Config scenario = stored_scenario(result);
  for (const char* key : {"telemetry", "probes", "distributions", "learning", "packet_trace",
                          "reuse", "network_cost"})
    scenario.set(key, Config::scalar("off"));
  return to_yaml(scenario);
}

}  // namespace

void MemoryBudget::take(std::size_t bytes) {
  constexpr std::size_t kMostBytes = 2'000'000'000;
  if (taken_.fetch_add(bytes, std::memory_order_relaxed) < kMostBytes) return;
  throw InputError(Location::in(request_.result_path),
                   fmt::format("the trace of that {} takes more than 2 GB; choose a shorter flow "
                               "or collective, or run a smaller scenario",
                               name_of(request_.subject)));
}

bool Rerun::Observer::on_progress(const Progress& progress) {
  if (request.on_progress) request.on_progress(progress);
  return true;
}

Rerun::Rerun(const hdf5::Source& result, const Request& request)
    : digest_(result.text_attribute("digest")),
      version_(result.text_attribute("netweave_version")),
      observer_(request) {
  check_repeatable(result, request);
  try {
    simulation_ = std::make_unique<Simulation>(parse_scenario(bare_scenario(result)));
  } catch (const InputError& error) {
    refuse(request, fmt::format("this netweave refuses its scenario: {}", error.what()));
  }
}

Results Rerun::run_whole() {
  Results results = simulation_->run(observer_.request.threads, observer_);
  if (results.digest == digest_) return results;
  refuse(
      observer_.request,
      fmt::format("got the digest {} in place of {}. {}; run its scenario again with this one",
                  results.digest, digest_,
                  version_ == version()
                      ? "Unless a plug-in does not repeat itself, another build of netweave made it"
                      : fmt::format("netweave {} made it, and this is {}", version_, version())));
}

void Rerun::run_until(Time time) {
  simulation_->start(observer_.request.threads, observer_);
  simulation_->advance(time + 1);
}

}  // namespace netweave::story
