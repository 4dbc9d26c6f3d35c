#include "sim/summary/packet_figures.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "sim/summary/declared_outputs.hpp"

namespace netweave {
namespace {

// Not even a zoom gives these, as they follow packets through the whole run.
bool needs_all_packets(std::string_view key) {
  constexpr std::string_view kWorkloads = "workloads.";
  const bool is_of_workload = key.starts_with(kWorkloads);
  if (is_of_workload) key.remove_prefix(key.find('.', kWorkloads.size()) + 1);
  if (is_among(key, "flows.timeouts flows.network_packets flows.loss_bound")) return true;
  return !is_of_workload &&
         is_among(key,
                  "packets.data_sent packets.data_hops packets.retransmitted packets.sent "
                  "packets.received packets.in_flight pfc.response_ps ecn.response_ps");
}

// The figures that links and models count, and that a zoom gives for its own links and span.
class ZoomFigures {
 public:
  ZoomFigures() : declared_(blank_model_outputs()) { add_declared_outputs({}, declared_); }

  [[nodiscard]] bool contains(std::string_view key) const {
    return key.starts_with("packets.") || key.starts_with("drops.") || key.starts_with("pfc.") ||
           is_among(key, "links.max_queue_bytes scale_up.max_queue_bytes") ||
           declared_.find(key) != nullptr;
  }

 private:
  Summary declared_;
};

// Whether there are links of that kind, and the zoom covers none of them.
bool zoom_misses(const Results& results, bool is_scale_up) {
  const auto is_of_kind = [&](const LinkRow& link) { return link.is_scale_up == is_scale_up; };
  const auto is_covered = [&](const LinkRow& link) { return link.has_packets && is_of_kind(link); };
  return std::ranges::any_of(results.links, is_of_kind) &&
         std::ranges::none_of(results.links, is_covered);
}

}  // namespace

void null_unknown_figures(const Results& results, Summary& summary) {
  if (!results.engine.is_flow) return;
  const ZoomFigures of_zoom;
  const auto is_unknown = [&](std::string_view key) {
    if (needs_all_packets(key)) return true;
    if (!results.engine.has_zoom) return of_zoom.contains(key);
    if (key == "scale_up.max_queue_bytes") return zoom_misses(results, true);
    return is_among(key, "links.max_queue_bytes pfc.peak_xoff_use") && zoom_misses(results, false);
  };
  for (Summary::Entry& entry : summary.entries) {
    if (is_unknown(entry.key)) entry.value = {};
  }
}

bool lacks_packets_for(const Summary& summary, std::string_view key) {
  // The records of earlier releases name no engine.
  const Summary::Entry* engine = summary.find("engine.kind");
  const Summary::Entry* figure = summary.find(key);
  return engine != nullptr && engine->value == Summary::Value("flow") && figure != nullptr &&
         std::holds_alternative<std::monostate>(figure->value) &&
         (needs_all_packets(key) || ZoomFigures().contains(key));
}

}  // namespace netweave
