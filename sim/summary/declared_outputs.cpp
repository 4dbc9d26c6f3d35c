#include "sim/summary/declared_outputs.hpp"

#include <algorithm>

#include "core/format.hpp"

namespace netweave {
namespace {

Summary::Value value_or_null(const auto& optional) {
  return optional ? Summary::Value(*optional) : Summary::Value();
}

void add_series(const RecordedOutputs::SeriesStatistics& series, Summary& summary) {
  const Output& output = *series.output.declaration;
  const auto add = [&](std::string_view statistic, std::optional<double> value) {
    summary.add(fmt::format("{}.{}", series.output.key, statistic), output.unit,
                help_of_statistic(output.help, statistic), value_or_null(value));
  };
  add("mean", series.samples > 0 ? std::optional(series.sum / static_cast<double>(series.samples))
                                 : std::nullopt);
  add("min", series.min);
  add("max", series.max);
}

}  // namespace

void add_declared_outputs(const RecordedOutputs& recorded, Summary& summary) {
  for (const Section* section : registry::sections()) {
    for (const Output& output : section->outputs)
      summary.add(std::string(output.name), output.unit, output.help,
                  value_or_null(recorded.total(output.name)));
  }
  for (const auto& counter : recorded.counters) {
    const auto& [key, output] = counter.output;
    if (summary.find(key) == nullptr) summary.add(key, output->unit, output->help, counter.total());
  }
  for (const auto& series : recorded.series) add_series(series, summary);
}

Summary::Entry describe_metric(std::string_view kind, const std::string& name) {
  Summary::Entry entry{name, {}};
  const Model* model = registry::find_model("workload", kind);
  if (model == nullptr) return entry;
  const std::size_t dot = name.rfind('.');
  for (const Output& output : model->outputs) {
    if (output.kind == OutputKind::figure && output.name == name)
      return {name, {}, output.unit, std::string(output.help)};
    if (output.kind == OutputKind::distribution && output.name == name.substr(0, dot))
      return {name, {}, output.unit, help_of_statistic(output.help, name.substr(dot + 1))};
  }
  return entry;
}

Summary blank_model_outputs() {
  Summary summary;
  for (const Section* section : registry::sections()) {
    for (const Model* model : registry::models(section->name)) {
      for (const Output& output : model->outputs) {
        if (output.kind == OutputKind::series)
          add_series({{model->key_of(output), &output}}, summary);
        if (output.kind == OutputKind::counter || output.kind == OutputKind::peak)
          summary.add(model->key_of(output), output.unit, output.help, {});
      }
    }
  }
  return summary;
}

Summary blank_summary(std::size_t workloads) {
  Results nothing;
  nothing.workloads.resize(workloads);
  Summary summary = summarize(nothing);
  std::ranges::move(blank_model_outputs().entries, std::back_inserter(summary.entries));
  return summary;
}

}  // namespace netweave
