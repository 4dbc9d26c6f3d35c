#include "app/mpi/mpi_run.hpp"

#include <dlfcn.h>

#include <filesystem>
#include <optional>

#include "core/format.hpp"
#include "core/io/file_hash.hpp"
#include "core/io/yaml.hpp"
#include "core/system/exit_codes.hpp"
#include "core/system/loaded_files.hpp"
#include "core/system/plugins.hpp"
#include "core/system/process.hpp"

extern "C" const char* netweave_source_hash();

namespace netweave {
namespace {

struct SilentRank {
  int rank;
};

std::unique_ptr<Exchange> start_mpi() {
  namespace fs = std::filesystem;
  const fs::path path = fs::path(library_path()).parent_path() / "libnetweave_mpi.so";
  if (std::error_code absent; !fs::exists(path, absent)) {
    throw InputError(Location::in("--mpi"),
                     "this netweave was built without MPI, as the wheel is; build it from source "
                     "where MPI's headers are installed");
  }
  // Open MPI's own components look for its symbols among the global ones.
  void* module = ::dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* start = module != nullptr ? ::dlsym(module, "netweave_start_mpi") : nullptr;
  if (start == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has started
    throw InputError(Location::in("--mpi"), fmt::format("MPI cannot be loaded: {}", ::dlerror()));
  }
  return std::unique_ptr<Exchange>(reinterpret_cast<Exchange* (*)()>(start)());
}

}  // namespace

int run_on_mpi_ranks(const std::function<int(const Ranks&)>& run) {
  const std::unique_ptr<Exchange> exchange = start_mpi();
  const Ranks ranks(*exchange);
  if (!ranks.are_several()) {
    // A launcher that does not suit the MPI library leaves each of its processes alone.
    Log().warning("--mpi found only one rank; start several with this MPI's mpirun");
    return run(ranks);
  }
  std::optional<RankFailure> failure;
  try {
    const int code = run(ranks);
    ranks.exchange();  // which meets the failure of a rank that had more to do
    return ranks.is_first() ? code : kExitSuccess;
  } catch (const RankFailure& known) {
    failure = known;
  } catch (const SilentRank& silent) {
    Log().error(fmt::format("rank {} has stopped answering, so the run ends and writes no result",
                            silent.rank));
    return kExitSignalBase + caught_signal();
  } catch (...) {
    failure = ranks.fail(std::current_exception());
  }
  if (ranks.is_first()) std::rethrow_exception(failure->error);
  return kExitSuccess;
}

void check_ranks_agree(const Settings& scenario, const Ranks& ranks) {
  if (!ranks.are_several()) return;
  const auto check = [&](std::string_view what, const std::string& own) {
    if (ranks.of_first(own) != own)
      throw InputError(fmt::format("{} differs from that of rank 0", what));
  };
  check("the build of netweave", netweave_source_hash());
  std::string plugins;
  for (const Plugin& plugin : loaded_plugins()) plugins += plugin.file.sha256;
  check("the list of plug-ins", plugins);
  check("the scenario", to_yaml(scenario.config()));
  std::string inputs;
  for (const std::string& path : scenario.findings().input_files) {
    if (std::filesystem::is_regular_file(path)) inputs += sha256_of_file(path);
  }
  check("an input file", inputs);
}

void give_up_on_dead_ranks(const Ranks& ranks) {
  if (!ranks.is_first()) return;
  // Open MPI leaves a second between its two signals. A signal may also be the user's, so a rank
  // that has been slow before gets longer.
  constexpr double kLeastPatience = 0.5;
  ranks.while_waiting([longest = 0.0, latest = 0.0](int rank, double seconds) mutable {
    if (seconds < latest) longest = std::max(longest, latest);
    latest = seconds;
    // NOLINTNEXTLINE(bugprone-std-exception-baseclass, hicpp-exception-baseclass): as RankFailure
    if (caught_signal() != 0 && seconds > kLeastPatience + (2 * longest)) throw SilentRank{rank};
  });
}

void log_rank_costs(const Ranks& ranks, const Log& log) {
  if (!ranks.are_several()) return;
  const auto all = ranks.of_all(std::pair(ranks.costs(), peak_resident_bytes()));
  const WindowCosts& first = all.front().first;
  log.debug(
      fmt::format("between ranks: {} windows, whose busiest ranks ran {} events and sent {} "
                  "bytes",
                  first.windows, first.most_events, first.most_bytes));
  for (int rank = 0; const auto& [costs, memory] : all) {
    log.debug(fmt::format(
        "rank {}: {} events in {:.6f} s, {} bytes packed in {:.6f} s, {} MiB at most", rank++,
        costs.events, costs.running_seconds, costs.bytes, costs.packing_seconds, memory / kMiB));
  }
}

}  // namespace netweave
