#include "core/outputs.hpp"

#include <algorithm>
#include <array>

#include "core/format.hpp"

namespace netweave {

std::string_view symbol_of(Unit unit) {
  constexpr auto kSymbols =
      std::to_array<std::string_view>({"1", "bytes", "ps", "s", "year", "1/s", "bit/s", "W"});
  return kSymbols.at(static_cast<std::size_t>(unit));
}

std::string help_of_statistic(std::string_view help, std::string_view statistic) {
  using Name = std::pair<std::string_view, std::string_view>;
  constexpr auto kNames = std::to_array<Name>({{"min", "minimum"},
                                               {"max", "maximum"},
                                               {"stdev", "standard deviation"},
                                               {"p50", "median"},
                                               {"p95", "95th percentile"},
                                               {"p99", "99th percentile"},
                                               {"p999", "99.9th percentile"}});
  const auto* name = std::ranges::find(kNames, statistic, &Name::first);
  return fmt::format("{}: {}", help, name == kNames.end() ? statistic : name->second);
}

}  // namespace netweave
