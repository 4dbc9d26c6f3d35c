#include "app/output/sweep_report.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "app/commands/command.hpp"
#include "core/display/readable.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace netweave::sweep {

SweepReport::SweepReport(const Plan& plan, const std::vector<PlannedRun>& runs,
                         const Folder& folder, const RunLimits& limits, std::size_t done)
    : plan_(plan), folder_(folder.path()), done_(done) {
  for (const PlannedRun& run : runs) {
    const Record record = folder.record(run.id());
    Row& row = rows_.emplace_back(run, record.status, limits.calls_for_a_run(record), "");
    const auto digest = std::ranges::find(record.summary.entries, "digest", &Summary::Entry::key);
    if (digest != record.summary.entries.end()) {
      if (const auto* text = std::get_if<std::string>(&digest->value)) row.digest = *text;
    }
    ++statuses_[record.status];
    if (row.is_to_do) ++to_do_;
    if (!record.is_sound() && record.status != kPending) {
      ++unsound_;
      row.fault = record.status + (record.diagnosis.empty() ? "" : ": " + record.diagnosis.front());
    } else if (!record.expect_misses.empty()) {
      ++missed_;
      row.fault = record.expect_misses.front();
    }
  }
}

std::string SweepReport::json(const std::string& script) const {
  using Json = nlohmann::ordered_json;
  Json json{{"folder", folder_},     {"total", rows_.size()},    {"ran", done_},
            {"statuses", statuses_}, {"expect_missed", missed_}, {"parameters", plan_.parameters}};
  json["exit_code"] = exit_code();
  if (!script.empty()) json["script"] = script;
  Json& runs = json["runs"] = Json::array();
  for (const Row& row : rows_) {
    runs.push_back({{"id", row.run.id()},
                    {"status", row.status},
                    {"to_do", row.is_to_do},
                    {"repeat", row.run.repeat},
                    {"seed", row.run.seed()},
                    {"values", row.run.point->cells}});
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string SweepReport::listing() const {
  std::vector<std::vector<std::string>> lines{{"id", "status", "repeat", "seed"}};
  lines[0].insert(lines[0].end(), plan_.parameters.begin(), plan_.parameters.end());
  for (const Row& row : rows_) {
    auto& line = lines.emplace_back(std::vector{
        row.run.id(), row.status, std::to_string(row.run.repeat), std::to_string(row.run.seed())});
    line.insert(line.end(), row.run.point->cells.begin(), row.run.point->cells.end());
  }
  return align_columns(lines, "");
}

std::string SweepReport::totals() const {
  std::vector<std::string> counts;
  counts.reserve(statuses_.size() + 1);
  for (const auto& [status, count] : statuses_)
    counts.push_back(fmt::format("{} {}", count, status));
  if (missed_ > 0) counts.push_back(fmt::format("of which {} missed an expectation", missed_));
  return fmt::format("{} runs: {}. {} ran now, and {} are still to run.\n", rows_.size(),
                     counts.empty() ? "none" : join(counts, ", "), done_, to_do_);
}

void SweepReport::log_faults(const Log& log) const {
  constexpr std::size_t kMostLines = 10;
  std::size_t count = 0;
  for (const Row& row : rows_) {
    if (row.fault.empty() || ++count > kMostLines) continue;
    std::string values = fmt::format("seed {}", row.run.seed());
    for (std::size_t i = 0; i < plan_.parameters.size(); ++i) {
      values += fmt::format(", {}={}", plan_.parameters[i], row.run.point->cells[i]);
    }
    log.error(fmt::format("{} ({}): {}", row.run.id(), values, row.fault));
  }
  if (count > kMostLines)
    log.error(fmt::format("and {} more; see the summary", count - kMostLines));
}

void SweepReport::log_equal_repeats(const Log& log) const {
  std::map<std::string_view, std::vector<std::string_view>> digests;
  for (const Row& row : rows_) {
    if (!row.digest.empty()) digests[row.run.point->id].emplace_back(row.digest);
  }
  const auto alike = std::ranges::count_if(digests, [](const auto& point) {
    const std::vector<std::string_view>& all = point.second;
    return all.size() > 1 && std::ranges::count(all, all.front()) == std::ssize(all);
  });
  const bool has_repeats =
      std::ranges::any_of(rows_, [](const Row& row) { return row.run.repeat > 0; });
  if (alike == 0 || !has_repeats) return;
  log.warning(fmt::format(
      "at {} of {} points every seed gave the same run, so the repeats give no confidence "
      "interval; a workload's start_jitter makes them differ",
      alike, digests.size()));
}

bool SweepReport::has_lost_runs() const {
  return std::ranges::any_of(
      rows_, [](const Row& row) { return row.digest.empty() && row.status != kPending; });
}

int SweepReport::exit_code() const {
  if (unsound_ > 0) return kExitWorkLeft;
  return missed_ > 0 ? kExitExpectationMissed : kExitSuccess;
}

}  // namespace netweave::sweep
