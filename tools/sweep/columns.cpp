#include "tools/sweep/columns.hpp"

#include <algorithm>
#include <array>

#include "core/format.hpp"

namespace netweave::sweep {
namespace {

using Meaning = std::pair<std::string_view, std::string_view>;

// A key that is not here is described by its longest start that is, and by the rest.
constexpr auto kMeanings = std::to_array<Meaning>({
    {"id", "the run, whose result file is runs/ID.h5"},
    {"status", "how the run ended"},
    {"digest", "hash of all that was simulated; empty where there is no result file"},
    {"sweep", "name of the sweep that the run is part of"},
    {"point", "hash of the scenario without its seed, which a point's repeats share"},
    {"repeat", "number of the repeat, from 0"},
    {"seed", "root of the run's random streams"},
    {"diagnosis", "why the run did not complete"},
    {"warnings", "what the run warned of"},
    {"expect_misses", "the entries of expect that the run did not meet"},
    {"sim_time_ps", "simulated time at the end"},
    {"wall_s", "wall time of the run"},
    {"peak_rss_bytes", "peak resident memory of the run's process"},
    {"name", "name"},
    {"kind", "kind"},
    {"flows", "flows"},
    {"flows.measured", "finished flows that fct_ps and slowdown cover"},
    {"flows.bytes", "user data of all flows"},
    {"flows.delivered_bytes", "user data that reached its receiver"},
    {"flows.network_bytes", "user data that reached another server"},
    {"flows.timeouts", "retransmission timeouts"},
    {"fct_ps", "completion time of finished flows"},
    {"slowdown", "completion time over the ideal one, of finished flows"},
    {"collectives", "collectives"},
    {"collective_ps", "duration of finished collectives"},
    {"collectives.algbw_bps", "size of the finished collectives over their time"},
    {"collectives.busbw_bps", "bus bandwidth of the finished collectives, as nccl-tests counts it"},
    {"collectives.tensor", "tensor-parallel collectives"},
    {"collectives.context", "context-parallel collectives"},
    {"collectives.pipeline", "transfers between pipeline stages"},
    {"collectives.expert", "expert-parallel collectives"},
    {"collectives.data", "data-parallel collectives"},
    {"collectives.other", "collectives of no known parallelism"},
    {"collectives.estimate_ps", "mean time that the tuner expected of a collective"},
    {"mfu", "model FLOPs over the GPUs' peak"},
    {"split_ps", "part of the mean step"},
    {"steps", "iterations of jobs"},
    {"step_ps", "duration of finished iterations"},
    {"packets", "packets"},
    {"packets.data_sent", "data packets, first transmissions only"},
    {"packets.data_hops", "link crossings by data packets"},
    {"packets.needless_resends", "data packets that arrived a second time"},
    {"packets.reordered", "data packets that arrived after a later one"},
    {"packets.cnps", "congestion notification packets"},
    {"drops", "packets dropped, by cause"},
    {"pfc.pauses", "times that a sender was paused"},
    {"pfc.paused_ps", "time paused, summed over links"},
    {"pfc.peak_xoff_use", "highest share of a pause threshold that was used"},
    {"links.tx_bytes", "wire bytes, summed over the fabric's links"},
    {"links.max_queue_bytes", "longest queue of any link of the fabric"},
    {"scale_up.tx_bytes", "bytes, summed over the links of scale-up switches"},
    {"scale_up.max_queue_bytes", "longest queue of any link of a scale-up switch"},
    {"reuse.used", "1 if the reuse mode was on"},
    {"reuse.skipped_bytes", "user data that was replayed, not simulated"},
    {"reuse.skipped_share", "share of the delivered user data that was replayed"},
    {"reuse.collectives", "collectives that were replayed in whole or in part"},
    {"reuse.resumed", "replayed collectives that went back to packets"},
    {"fabric", "the network"},
    {"fabric.assumed_cables", "cables whose length was assumed"},
    {"fabric.diameter", "most links on a shortest path between hosts"},
    {"fabric.mean_hops", "mean links on a shortest path between hosts"},
    {"fabric.connected_share", "share of host pairs that have a path"},
    {"cost", "cost of the network, in the price list's currency"},
    {"cost.power_w", "power that the network draws"},
    {"cost.years", "years that energy and maintenance are counted for"},
});

std::string in_words(std::string_view key) {
  std::string words(key);
  std::ranges::replace_if(words, [](char letter) { return letter == '.' || letter == '_'; }, ' ');
  const bool is_percentile =
      words.size() == 3 && words[0] == 'p' && words[1] >= '0' && words[1] <= '9';
  return is_percentile ? words.substr(1) + "th percentile" : words;
}

std::string meaning_of(std::string_view key) {
  constexpr std::string_view kWorkload = "workloads.";
  const std::size_t dot = key.find('.', kWorkload.size());
  if (key.starts_with(kWorkload) && dot != std::string_view::npos) {
    return fmt::format("workload {}: {}", key.substr(kWorkload.size(), dot - kWorkload.size()),
                       meaning_of(key.substr(dot + 1)));
  }
  for (std::size_t end = key.size(); end != std::string_view::npos && end > 0;
       end = key.rfind('.', end - 1)) {
    const auto* found = std::ranges::find(kMeanings, key.substr(0, end), &Meaning::first);
    if (found == kMeanings.end()) continue;
    if (end == key.size()) return std::string(found->second);
    return fmt::format("{}: {}", found->second, in_words(key.substr(end + 1)));
  }
  return in_words(key);
}

std::string units_of(const std::string& key) {
  constexpr auto kEndings = std::to_array<Meaning>({{"_ps.", "ps"},
                                                    {"_per_s.", "1/s"},
                                                    {"_per_second.", "1/s"},
                                                    {"_s.", "s"},
                                                    {"bytes.", "bytes"},
                                                    {"_bps.", "bit/s"},
                                                    {"_w.", "W"},
                                                    {".years.", "year"}});
  const std::string closed = key + ".";
  for (const auto& [ending, units] : kEndings) {
    if (closed.find(ending) != std::string::npos) return std::string(units);
  }
  return "1";
}

}  // namespace

Label label_of(const std::string& key) { return {key, units_of(key), meaning_of(key)}; }

}  // namespace netweave::sweep
