#include "app/output/forecast_table.hpp"

#include <algorithm>
#include <array>

#include "core/display/readable.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace netweave {
namespace {

using Parts = std::vector<std::pair<std::string_view, double>>;

std::string sizes_of(const Parts& parts) {
  std::vector<std::string> texts;
  for (const auto& [name, bytes] : parts) {
    if (bytes > 0) texts.push_back(fmt::format("{} {}", name, readable_size(bytes)));
  }
  return texts.empty() ? "none" : join(texts, ", ");
}

std::string memory_text(const GpuMemory& memory) {
  return fmt::format("about {} on the fullest: {}", readable_size(memory.total()),
                     sizes_of({{"weights", memory.weights},
                               {"gradients", memory.gradients},
                               {"optimizer", memory.optimizer},
                               {"activations", memory.activations},
                               {"KV cache", memory.kv_cache}}));
}

}  // namespace

std::string rough_duration(double seconds) {
  if (seconds < 1) return "under a second";
  constexpr auto kUnits = std::to_array<std::pair<double, std::string_view>>(
      {{365 * 86'400, "years"}, {86'400, "days"}, {3600, "hours"}, {60, "minutes"}});
  std::pair<double, std::string_view> unit{1, "s"};
  for (const auto& larger : kUnits) {
    if (seconds >= 2 * larger.first && larger.first > unit.first) unit = larger;
  }
  const double count = seconds / unit.first;
  return fmt::format("about {:.{}f} {}", count, count < 10 ? 1 : 0, unit.second);
}

std::vector<std::vector<std::string>> forecast_rows(const Forecast& forecast) {
  std::vector<std::vector<std::string>> rows;
  for (const Forecast::OfWorkload& own : forecast.workloads) {
    if (own.is_job) {
      rows.push_back({"step of " + own.name,
                      own.step ? "about " + readable_time(*own.step) + ", alone on the fabric"
                               : "unknown, as the job has too many distinct tasks or never ends"});
    }
    if (own.memory) rows.push_back({"GPU memory of " + own.name, memory_text(*own.memory)});
  }
  // A line break in a name would end the comment that the row is printed in.
  for (auto& row : rows)
    std::ranges::replace_if(
        row.front(), [](char each) { return each == '\n' || each == '\r'; }, ' ');
  Parts parts;
  for (std::size_t index = 0; index < kParallelismNames.size(); ++index)
    parts.emplace_back(kParallelismNames.at(index), forecast.traffic.by_parallelism.at(index));
  rows.push_back({"bytes by parallelism", sizes_of(parts)});
  parts.clear();
  for (const auto& [name, bytes] : forecast.traffic.by_tier) parts.emplace_back(name, bytes);
  rows.push_back({"bytes by tier of links", sizes_of(parts)});
  rows.push_back(
      {"run time, engine: packet", rough_duration(forecast.packet_seconds) + " on one thread"});
  rows.push_back({"run time, engine: flow", forecast.flow_seconds
                                                ? rough_duration(*forecast.flow_seconds)
                                                : "none, as the scenario needs packets"});
  return rows;
}

}  // namespace netweave
