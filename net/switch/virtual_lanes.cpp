#include "net/switch/virtual_lanes.hpp"

#include <numeric>

#include "core/format.hpp"
#include "core/text.hpp"

namespace netweave {
namespace {

using Counts = std::array<int, kTrafficClasses>;

// By class; 0 for one with no traffic.
Counts channels_needed(const Channels& channels, const SwitchModel& model,
                       const TrafficFacts& traffic) {
  const ClassMask lossless = model.flow_control.lossless;
  ClassMask data = traffic.data_classes;
  // Lossy data may be trimmed on a detour, and its header has the rest of that detour before it.
  if ((data & ~lossless) != 0) data |= class_bit(kControlClass);
  Counts counts{};
  for (unsigned traffic_class = 0; traffic_class < kTrafficClasses; ++traffic_class) {
    const ClassMask bit = class_bit(traffic_class);
    if ((traffic.classes & bit) == 0) continue;
    const int if_lossless = (data & bit) != 0 ? channels.data : channels.replies;
    counts[traffic_class] = (lossless & bit) != 0 ? if_lossless : 1;
  }
  return counts;
}

void check_they_fit(const Counts& counts, const SwitchModel& model) {
  const int total = std::reduce(counts.begin(), counts.end());
  if (total <= kTrafficClasses) return;
  std::vector<std::string> parts;
  for (std::size_t traffic_class = 0; traffic_class < counts.size(); ++traffic_class) {
    if (counts[traffic_class] == 0) continue;
    parts.push_back(fmt::format("{} for class {}", counts[traffic_class], traffic_class));
  }
  const std::string kind = model.settings.section("routing").kind();
  const std::string_view usual = model.direct_routes->usual_routing();
  const bool is_usual = kind == "auto" || kind == usual;
  model.settings.fail(
      "routing",
      fmt::format("'{}' needs {} virtual channels to keep this lossless fabric from deadlock ({}), "
                  "and a link has {}; use {}fewer classes, or flow_control 'none'",
                  kind, total, join(parts, ", "), kTrafficClasses,
                  is_usual ? "" : fmt::format("routing '{}', ", usual)));
}

Counts channels_on_a_graph(const TrafficFacts& traffic) {
  Counts counts{};
  for (unsigned traffic_class = 0; traffic_class < kTrafficClasses; ++traffic_class) {
    const ClassMask bit = class_bit(traffic_class);
    counts[traffic_class] = (traffic.classes_with_channels & bit) != 0
                                ? traffic.channels->count()
                                : static_cast<int>((traffic.classes & bit) != 0);
  }
  return counts;
}

}  // namespace

VirtualLanes::VirtualLanes(const SwitchModel& model, const TrafficFacts& traffic)
    : direct_(model.direct_routes), graph_(traffic.channels) {
  Counts counts{};
  if (graph_ != nullptr) {
    counts = channels_on_a_graph(traffic);
  } else if (direct_ != nullptr) {
    const int minimal = direct_->minimal_channels();
    const Channels channels = model.routing.channels.value_or(Channels{minimal, minimal});
    counts = channels_needed(channels, model, traffic);
    check_they_fit(counts, model);
    restarts_ = channels.restart_in_each_dimension;
  }

  for (std::uint8_t traffic_class = 0; traffic_class < kTrafficClasses; ++traffic_class) {
    std::string names;
    std::uint8_t previous = traffic_class;
    for (int channel = 0; channel < counts[traffic_class]; ++channel) {
      const auto spare = static_cast<std::uint8_t>(
          std::countr_one(static_cast<ClassMask>(traffic.classes | borrowed_)));
      const std::uint8_t lane = channel == 0 ? traffic_class : spare;
      if (channel > 0) {
        borrowed_ |= class_bit(lane);
        next_[previous] = lane;
      }
      names += ' ' + std::to_string(lane);
      previous = lane;
      class_[lane] = traffic_class;
      channel_[lane] = static_cast<std::uint8_t>(channel);
      next_[lane] = lane;
      lanes_[traffic_class] |= class_bit(lane);
    }
    if (counts[traffic_class] < 2) continue;
    model.settings.section("routing").note("lanes",
                                           fmt::format("class {} on{}", traffic_class, names));
  }
  // A switch program may send in a class that no host uses.
  for (std::uint8_t lane = 0; lane < kTrafficClasses; ++lane) {
    if (((traffic.classes | borrowed_) & class_bit(lane)) != 0) continue;
    class_[lane] = next_[lane] = lane;
    lanes_[lane] = class_bit(lane);
  }
}

}  // namespace netweave
