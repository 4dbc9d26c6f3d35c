#include "workloads/models/statistics.hpp"

#include <algorithm>
#include <numeric>

#include "core/format.hpp"
#include "core/statistics.hpp"

namespace netweave {

void report_distribution(const std::string& name, std::vector<double> samples,
                         WorkloadReport& report) {
  std::ranges::sort(samples);
  const auto count = std::ssize(samples);
  Metric& mean = report.metrics.emplace_back(Metric{name + ".mean", {}});
  if (count > 0) {
    mean.value = std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(count);
  }
  for (const auto& [statistic, per_mille] : kSummaryPercentiles) {
    Metric& metric = report.metrics.emplace_back(Metric{fmt::format("{}.{}", name, statistic), {}});
    if (count > 0) metric.value = percentile_of(samples, per_mille);
  }
}

std::vector<double> spans_between(std::span<const MarkTime> marks, std::uint32_t from,
                                  std::uint32_t to) {
  // Marks of one instant come in no promised order, so the nth of one is paired with the other's.
  std::vector<double> spans;
  for (auto first = marks.begin(); first != marks.end();) {
    const auto last = std::find_if(first, marks.end(),
                                   [&](const MarkTime& mark) { return mark.rank != first->rank; });
    std::vector<Time> starts;
    std::vector<Time> ends;
    for (; first != last; ++first) {
      if (first->number == from) starts.push_back(first->time);
      if (first->number == to) ends.push_back(first->time);
    }
    for (std::size_t index = 0; index < std::min(starts.size(), ends.size()); ++index) {
      spans.push_back(static_cast<double>(ends[index] - starts[index]));
    }
  }
  return spans;
}

}  // namespace netweave
