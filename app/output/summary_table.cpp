#include "app/output/summary_table.hpp"

#include "app/output/fabric_table.hpp"
#include "app/output/readable.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace netweave {
namespace {

std::string readable_ratio(double ratio) { return fmt::format("{:.3f}", ratio); }

class Sheet {
 public:
  explicit Sheet(const Summary& summary) : summary_(summary) {}

  void add_run() {
    rows_.push_back({"status", summary_.text("status")});
    rows_.push_back({"simulated time", readable_time(value("sim_time_ps"))});
    rows_.push_back({"wall time", fmt::format("{:.2f} s, in {:.0f} MiB of memory", value("wall_s"),
                                              value("peak_rss_bytes") / kMiB)});
    rows_.push_back({"digest", summary_.text("digest")});
  }

  void add_network() {
    rows_.emplace_back();
    rows_.push_back({"data packets",
                     fmt::format("{} sent, {} hops, {} retransmitted", count("packets.data_sent"),
                                 count("packets.data_hops"), count("packets.retransmitted"))});
    rows_.push_back(
        {"congestion",
         fmt::format("{} marked, {} trimmed, longest queue {}", count("packets.ecn_marked"),
                     count("packets.trimmed"), readable_size(value("links.max_queue_bytes")))});
    std::vector<std::string> causes;
    for (const std::string_view cause : kDropCauseNames) {
      const std::string key = fmt::format("drops.{}", cause);
      if (value(key) > 0) causes.push_back(fmt::format("{} by {}", count(key), cause));
    }
    rows_.push_back({"drops", causes.empty() ? "0" : join(causes, ", ")});
    if (value("pfc.pauses") == 0 && value("pfc.peak_xoff_use") == 0) return;
    rows_.push_back({"PFC", fmt::format("{} pauses, {} paused, peak use of XOFF {:.0f}%",
                                        count("pfc.pauses"), readable_time(value("pfc.paused_ps")),
                                        100 * value("pfc.peak_xoff_use"))});
  }

  void add_fabric() {
    rows_.emplace_back();
    for (auto& row : fabric_rows(summary_)) rows_.push_back(std::move(row));
  }

  // Of the whole run, or of the workload whose keys start with `prefix`.
  void add_work(const std::string& prefix) {
    rows_.emplace_back();
    if (!prefix.empty()) rows_.push_back({"workload", summary_.text(prefix + "name")});
    add_tally(prefix, "steps");
    add_tally(prefix, "collectives");
    add_tally(prefix, "flows");
    if (value(prefix + "flows.failed") > 0) {
      rows_.push_back({"failed flows", count(prefix + "flows.failed")});
    }
    rows_.push_back({"delivered",
                     fmt::format("{} of {}", readable_size(value(prefix + "flows.delivered_bytes")),
                                 readable_size(value(prefix + "flows.bytes")))});
    const std::size_t heading = rows_.size();
    add_spread("step time", prefix + "step_ps", readable_time);
    add_spread("collective time", prefix + "collective_ps", readable_time);
    add_spread("completion time", prefix + "fct_ps", readable_time);
    add_spread("slowdown", prefix + "slowdown", readable_ratio);
    if (rows_.size() == heading) return;
    rows_.insert(rows_.begin() + static_cast<std::ptrdiff_t>(heading),
                 {"", "mean", "p50", "p95", "p99", "max"});
    const double missing = value(prefix + "flows.total") - value(prefix + "flows.finished");
    if (missing > 0) {
      rows_.push_back({"", fmt::format("these leave out {} flows that did not finish",
                                       readable_count(missing))});
    }
  }

  [[nodiscard]] std::string text() const { return align_columns(rows_, ""); }

 private:
  [[nodiscard]] double value(const std::string& key) const {
    return summary_.number(key).value_or(0);
  }
  [[nodiscard]] std::string count(const std::string& key) const {
    return readable_count(value(key));
  }

  void add_tally(const std::string& prefix, const std::string& name) {
    const std::string key = prefix + name;
    const double unfinished = value(key + ".total") - value(key + ".finished");
    if (value(key + ".total") == 0) return;
    rows_.push_back(
        {name,
         fmt::format("{} of {} finished{}", count(key + ".finished"), count(key + ".total"),
                     unfinished > 0 ? ", " + readable_count(unfinished) + " unfinished" : "")});
  }

  void add_spread(const char* name, const std::string& key, std::string (*readable)(double)) {
    if (!summary_.number(key + ".mean")) return;
    auto& row = rows_.emplace_back(1, name);
    for (const char* figure : {".mean", ".p50", ".p95", ".p99", ".max"}) {
      row.push_back(readable(value(key + figure)));
    }
  }

  const Summary& summary_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace

std::string summary_table(const Summary& summary, std::size_t workloads) {
  Sheet sheet(summary);
  sheet.add_run();
  sheet.add_work("");
  sheet.add_network();
  for (std::size_t index = 0; workloads > 1 && index < workloads; ++index) {
    sheet.add_work(fmt::format("workloads.{}.", index));
  }
  sheet.add_fabric();
  return sheet.text();
}

}  // namespace netweave
