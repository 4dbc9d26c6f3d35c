#include "app/output/story_output.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <tuple>

#include "core/display/readable.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace netweave {
namespace {

using Json = nlohmann::ordered_json;
using Rows = std::vector<std::vector<std::string>>;
using story::Hop;
using story::Rival;
using story::Story;

constexpr std::size_t kMostPlaces = 4;
constexpr std::size_t kMostHops = 12;

std::string shown(Time time) { return readable_time(static_cast<double>(time)); }
std::string percent(double share) { return fmt::format("{:5.1f}%", 100 * share); }
std::string ends_of(const auto& link) { return fmt::format("{} -> {}", link.src, link.dst); }

std::string meaning_of(const std::string& part) {
  static const std::map<std::string, std::string> meanings{
      {"sending", "putting each packet on the wire for the first time"},
      {"propagation", "links' delays, and forwarding in switches"},
      {"window", "waiting for the window, or for a receiver's credit"},
      {"pacing", "held to the rate that its control allowed"},
      {"queueing", "behind other packets"},
      {"held", "kept in a switch for credit, for reordering, or by a program"},
      {"paused", "stopped by PFC, or by a link's lack of credit"},
      {"recovery", "sending packets again, and waiting to do so"},
      {"nic", "within the NICs, or waiting for a slow receiver"},
      {"idle", "with nothing to do"},
      {"compute", "the GPUs' own work"},
      {"kernel", "a collective's launch, copies, sums and proxy"},
      {"reduction", "messages through switches that add them up"},
      {"unsplit", "not divided further"},
      {"ideal", "what it would take alone"},
      {"late_ranks", "until the last rank began"}};
  const auto found = meanings.find(part);
  return found == meanings.end() ? "" : found->second;
}

struct Place {
  std::string name;
  Time time = 0;
  std::string remark = {};
};

std::string root_of(const Hop& hop) {
  if (hop.pause_roots.empty()) return "";
  const story::PauseRoot& root = hop.pause_roots.front();
  return fmt::format("{:.0f}% of it spread from {}{}",
                     100 * static_cast<double>(root.time) / static_cast<double>(hop.paused),
                     root.is_ring ? "a ring of pauses through " : "", ends_of(root));
}

std::vector<Place> places_of(const Story& story, const std::string& part) {
  std::vector<Place> places;
  for (const Hop& hop : story.hops) {
    if (part == "queueing" && hop.queueing > 0) places.push_back({ends_of(hop), hop.queueing});
    if (part == "paused" && hop.paused > 0)
      places.push_back({ends_of(hop), hop.paused, root_of(hop)});
  }
  std::map<std::string, Time> hosts;
  for (const story::Leg& leg : story.critical_path) {
    if (leg.kind == part && part == "compute") hosts[leg.host] += leg.finish - leg.start;
  }
  for (const auto& [host, time] : hosts) places.push_back({host, time});
  std::ranges::stable_sort(places, std::greater{}, &Place::time);
  if (places.size() > kMostPlaces + 1) {
    Place rest{fmt::format("{} more", places.size() - kMostPlaces)};
    for (; places.size() > kMostPlaces; places.pop_back()) rest.time += places.back().time;
    places.push_back(rest);
  }
  return places;
}

std::string heading(const Story& story) {
  const Time time = story.end - story.start;
  std::string text = fmt::format("{} {} of workload {}: {}\n", name_of(story.subject), story.row,
                                 story.workload, story.description);
  text += fmt::format("It began at {} and {} {}", shown(story.start),
                      story.is_finished ? "took" : "was still unfinished after", shown(time));
  if (story.is_finished && story.ideal > 0) {
    text += fmt::format(", which is {:.2f} times its ideal of {}",
                        static_cast<double>(time) / static_cast<double>(story.ideal),
                        shown(story.ideal));
  }
  return text + ".\n";
}

std::string parts_text(const Story& story) {
  std::vector<story::Part> parts = story.parts;
  std::ranges::stable_sort(parts, std::greater{}, &story::Part::time);
  const auto share = [&](Time time) {
    return percent(static_cast<double>(time) / static_cast<double>(story.end - story.start));
  };
  Rows rows;
  for (const auto& [name, time] : parts) {
    if (time == 0) continue;
    rows.push_back({name, shown(time), share(time), meaning_of(name)});
    for (const Place& place : places_of(story, name))
      rows.push_back({"  at " + place.name, shown(place.time), share(place.time), place.remark});
  }
  return "\n" + align_columns(rows);
}

// The hops that weigh most, in their own order.
std::vector<const Hop*> longest_waits(const Story& story, std::size_t most) {
  std::vector<const Hop*> hops;
  hops.reserve(story.hops.size());
  for (const Hop& hop : story.hops) hops.push_back(&hop);
  std::ranges::stable_sort(hops, std::greater{}, [](const Hop* hop) {
    const story::PacketCounts all = hop->packets.value_or(story::PacketCounts{});
    return std::pair(
        all.dropped + all.trimmed,
        std::max(hop->queueing + hop->paused, all.waited / std::max<std::int64_t>(all.sent, 1)));
  });
  hops.resize(std::min(hops.size(), most));
  std::ranges::sort(hops);
  return hops;
}

std::string packets_text(const Story& story) {
  Rows rows{{"link", "packets", "mean wait", "longest", "marked", "dropped", "trimmed"}};
  for (const Hop* hop : longest_waits(story, kMostHops)) {
    if (!hop->packets) return "";
    const story::PacketCounts& all = *hop->packets;
    rows.push_back(
        {ends_of(*hop) + (hop->is_for_replies ? " (replies)" : ""), std::to_string(all.sent),
         shown(all.waited / std::max<std::int64_t>(all.sent, 1)), shown(all.longest_wait),
         std::to_string(all.marked), std::to_string(all.dropped), std::to_string(all.trimmed)});
  }
  if (rows.size() == 1) return "";
  if (story.hops.size() > kMostHops)
    rows.push_back({fmt::format("and {} more links", story.hops.size() - kMostHops)});
  return "\nAll its packets, with their waits in switches:\n" + align_columns(rows);
}

// Flows of one workload between the same two hosts, such as a collective's channels.
struct RivalGroup {
  Rival first;
  std::int64_t flows = 0;
  double share = 0;
};

bool is_own(const Rival& rival, const Story& story) {
  return story.subject == story::Subject::flow && rival.flow == story.row;
}

std::vector<RivalGroup> groups_of(const Hop& hop, const Story& story) {
  std::vector<RivalGroup> groups;
  std::map<std::tuple<std::string, std::string, bool, bool>, std::size_t> known;
  for (const Rival& rival : hop.behind) {
    const auto [entry, is_new] = known.try_emplace(
        {rival.workload, ends_of(rival), rival.is_reply, is_own(rival, story)}, groups.size());
    if (is_new) groups.push_back({rival});
    ++groups[entry->second].flows;
    groups[entry->second].share += rival.share;
  }
  std::ranges::stable_sort(groups, std::greater{}, &RivalGroup::share);
  return groups;
}

std::string name_of_group(const RivalGroup& group, const Story& story) {
  const Rival& rival = group.first;
  if (rival.flow < 0) return "pause frames and clear-to-send messages";
  if (is_own(rival, story)) return "its own packets";
  return fmt::format("{}flow {}{} of {}, {}", rival.is_reply ? "replies to " : "", rival.flow,
                     group.flows > 1 ? fmt::format(" and {} more", group.flows - 1) : "",
                     rival.workload, ends_of(rival));
}

// The flows that are too many to name, by their workload.
void add_other_rivals(std::span<const RivalGroup> others, Rows& rows) {
  std::map<std::string, RivalGroup> workloads;
  for (const RivalGroup& group : others) {
    if (group.first.flow < 0) continue;
    workloads[group.first.workload].flows += group.flows;
    workloads[group.first.workload].share += group.share;
  }
  for (const auto& [name, sum] : workloads) {
    if (sum.share >= 0.0005)
      rows.push_back({"", percent(sum.share), fmt::format("{} more of {}", sum.flows, name)});
  }
}

std::string rivals_text(const Story& story) {
  const auto weight = [&](const Hop& hop) {
    if (hop.behind.empty()) return 0.0;
    if (!story.is_traced) return 1 / hop.behind.front().share;
    const story::PacketCounts all = hop.packets.value_or(story::PacketCounts{});
    return static_cast<double>(
        std::max(hop.queueing, all.waited / std::max<std::int64_t>(all.sent, 1)));
  };
  std::vector<const Hop*> hops;
  for (const Hop& hop : story.hops) {
    if (weight(hop) > 0) hops.push_back(&hop);
  }
  std::ranges::stable_sort(hops, std::greater{}, [&](const Hop* hop) { return weight(*hop); });
  Rows rows;
  for (const Hop* hop : std::span(hops).first(std::min<std::size_t>(hops.size(), 3))) {
    if (weight(*hop) < weight(*hops.front()) / 50) break;
    const std::vector<RivalGroup> groups = groups_of(*hop, story);
    const std::span<const RivalGroup> all = groups;
    const std::size_t named = std::min(all.size(), kMostPlaces);
    for (const RivalGroup& group : all.first(named)) {
      rows.push_back({&group == all.data() ? "at " + ends_of(*hop) : "", percent(group.share),
                      name_of_group(group, story)});
    }
    add_other_rivals(all.subspan(named), rows);
  }
  if (rows.empty()) return "";
  return (story.is_traced ? "\nIt queued behind:\n"
                          : "\nThe bytes on its links meanwhile were about:\n") +
         align_columns(rows);
}

std::string legs_text(const Story& story) {
  constexpr std::size_t kMostLegs = 6;
  if (story.critical_path.empty()) return "";
  std::vector<story::Leg> legs = story.critical_path;
  std::ranges::stable_sort(legs, std::greater{},
                           [](const story::Leg& leg) { return leg.finish - leg.start; });
  legs.resize(std::min(legs.size(), kMostLegs));
  std::ranges::sort(legs, {}, &story::Leg::start);
  Rows rows;
  for (const story::Leg& leg : legs) {
    rows.push_back({"at " + shown(leg.start), shown(leg.finish - leg.start), leg.kind,
                    (leg.dst.empty() ? leg.host : leg.host + " -> " + leg.dst) +
                        (leg.flow < 0 ? "" : fmt::format(", flow {}", leg.flow))});
  }
  return fmt::format("\nThe longest of the {} legs of its critical path:\n{}",
                     story.critical_path.size(), align_columns(rows));
}

Json json_of(const Hop& hop, bool is_traced) {
  const auto if_traced = [&](Time time) { return is_traced ? Json(time) : Json(); };
  Json json{{"link", hop.link},
            {"where", {hop.src, hop.dst}},
            {"queueing_ps", if_traced(hop.queueing)},
            {"paused_ps", if_traced(hop.paused)},
            {"packets", nullptr},
            {"behind", Json::array()},
            {"pause_roots", Json::array()}};
  if (const auto& all = hop.packets) {
    json["packets"] = {{"replies", hop.is_for_replies},
                       {"sent", all->sent},
                       {"marked", all->marked},
                       {"dropped", all->dropped},
                       {"trimmed", all->trimmed},
                       {"waited_ps", all->waited},
                       {"longest_wait_ps", all->longest_wait}};
  }
  for (const Rival& rival : hop.behind) {
    json["behind"].push_back({{"flow", rival.flow},
                              {"replies", rival.is_reply},
                              {"time_ps", if_traced(rival.time)},
                              {"share", rival.share}});
  }
  for (const story::PauseRoot& root : hop.pause_roots) {
    json["pause_roots"].push_back({{"link", root.link},
                                   {"where", {root.src, root.dst}},
                                   {"ring", root.is_ring},
                                   {"time_ps", root.time}});
  }
  return json;
}

}  // namespace

std::string story_text(const Story& story) {
  std::string text = heading(story) + parts_text(story) + legs_text(story) + packets_text(story) +
                     rivals_text(story);
  std::vector<std::string> counts;
  for (const auto& [name, count] : story.counts) {
    if (count > (name == "paths" ? 1 : 0)) counts.push_back(fmt::format("{} {}", name, count));
  }
  if (!counts.empty()) text += "\nCounts: " + join(counts, ", ") + "\n";
  for (const std::string& note : story.notes) text += "\nnote: " + note + "\n";
  return text;
}

std::string story_json(const Story& story) {
  Json json{{name_of(story.subject), story.row},
            {"workload", story.workload},
            {"description", story.description},
            {"finished", story.is_finished},
            {"traced", story.is_traced},
            {"start_ps", story.start},
            {"time_ps", story.end - story.start},
            {"ideal_ps", story.ideal == kNever ? Json() : Json(story.ideal)},
            {"parts_ps", Json::object()},
            {"counts", Json::object()},
            {"hops", Json::array()},
            {"critical_path", Json::array()},
            {"notes", story.notes}};
  for (const auto& [name, time] : story.parts) json["parts_ps"][name] = time;
  for (const auto& [name, count] : story.counts) json["counts"][name] = count;
  for (const story::Hop& hop : story.hops) json["hops"].push_back(json_of(hop, story.is_traced));
  for (const story::Leg& leg : story.critical_path) {
    json["critical_path"].push_back({{"kind", leg.kind},
                                     {"start_ps", leg.start},
                                     {"finish_ps", leg.finish},
                                     {"host", leg.host},
                                     {"dst", leg.dst.empty() ? Json() : Json(leg.dst)},
                                     {"flow", leg.flow < 0 ? Json() : Json(leg.flow)}});
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace netweave
