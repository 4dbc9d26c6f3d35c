#include "tools/sweep/columns.hpp"

#include "core/format.hpp"
#include "sim/summary/declared_outputs.hpp"

namespace netweave::sweep {
namespace {

Label label_from(const std::string& key, const Summary::Entry& entry,
                 std::string_view before = {}) {
  // An older version, or a program with other models, may have reported what is not declared here.
  if (entry.help.empty()) return {key, "unknown", key};
  return {key, std::string(symbol_of(entry.unit)), fmt::format("{}{}", before, entry.help)};
}

}  // namespace

ColumnLabels::ColumnLabels() : declared_(blank_summary(1)) {
  for (const auto& [key, help] :
       {std::pair{"id", "The run, whose result file is runs/ID.h5"},
        {"sweep", "The name of the sweep that the run is part of"},
        {"point", "A hash of the scenario without its seed, which a point's repeats share"},
        {"repeat", "The number of the repeat, from 0"},
        {"seed", "The root of the run's random streams"},
        {"diagnosis", "Why the run did not complete"},
        {"warnings", "What the run warned of"},
        {"expect_misses", "The entries of expect that the run did not meet"}})
    declared_.add(key, Unit::none, help, {});
}

Label ColumnLabels::of(const std::string& key, const Summary& run) const {
  constexpr std::string_view kWorkloads = "workloads.";
  const std::size_t dot = key.find('.', kWorkloads.size());
  if (!key.starts_with(kWorkloads) || dot == std::string::npos) {
    const Summary::Entry* entry = declared_.find(key);
    return label_from(key, entry != nullptr ? *entry : Summary::Entry());
  }
  const std::string name = key.substr(dot + 1);
  const Summary::Entry* kind = run.find(key.substr(0, dot) + ".kind");
  const auto* kind_name = kind != nullptr ? std::get_if<std::string>(&kind->value) : nullptr;
  Summary::Entry entry = describe_metric(kind_name != nullptr ? *kind_name : "", name);
  if (const Summary::Entry* common = declared_.find("workloads.0." + name);
      common != nullptr && entry.help.empty())
    entry = *common;
  return label_from(
      key, entry,
      fmt::format("Workload {}. ", key.substr(kWorkloads.size(), dot - kWorkloads.size())));
}

}  // namespace netweave::sweep
