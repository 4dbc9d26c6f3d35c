// htsim's .topo files: a Clos of two or three tiers, by each tier's radixes and speeds.
#include <algorithm>
#include <array>
#include <map>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "core/text.hpp"
#include "net/topologies/file.hpp"

namespace netweave {
namespace {

constexpr auto kTierNames = std::to_array<const char*>({"leaf", "spine", "core"});

// The header, or one tier: `key value` lines.
class Block {
 public:
  Block(Location where, std::string title, std::vector<std::string> known)
      : where_(std::move(where)), title_(std::move(title)), known_(std::move(known)) {}

  void add(std::string_view key, std::string_view value, int line) {
    const auto name = std::ranges::find(known_, lower_case(key), lower_case);
    if (name == known_.end()) {
      throw ValueError(fmt::format("'{}' is no key of {}; {}", key, title_, suggest(key, known_)));
    }
    if (!values_.emplace(*name, std::pair(line, std::string(value))).second) {
      throw ValueError(fmt::format("{} is given twice in {}", *name, title_));
    }
  }

  [[nodiscard]] bool has(const std::string& key) const { return values_.contains(key); }
  [[nodiscard]] Location at(const std::string& key) const {
    return has(key) ? where_.at_line(values_.at(key).first) : where_;
  }
  [[noreturn]] void fail(const std::string& key, const std::string& message) const {
    throw InputError(at(key), fmt::format("{} of {}: {}", key, title_, message));
  }

  template <class Parse>
  auto read(const std::string& key, Parse parse, std::string_view unit = "") const {
    if (!has(key)) fail(key, "is missing");
    try {
      parse_number(values_.at(key).second);
      return parse(values_.at(key).second + std::string(unit));
    } catch (const ValueError& error) {
      fail(key, error.what());
    }
  }

  [[nodiscard]] std::int64_t count(const std::string& key) const {
    const std::int64_t value = read(key, parse_integer);
    const std::int64_t most = key.starts_with("Radix") ? kMostPorts : kMostNodes;
    if (value < 1 || value > most)
      fail(key, fmt::format("must be from 1 to the limit of {}", most));
    return value;
  }

  // The count of `key` over `divisor`, which must go into it.
  [[nodiscard]] std::int64_t per(const std::string& key, std::int64_t divisor,
                                 std::string_view what) const {
    if (count(key) % divisor != 0) {
      fail(key, fmt::format("{} is no multiple of {}, which is {}", count(key), what, divisor));
    }
    return count(key) / divisor;
  }

 private:
  Location where_;
  std::string title_;
  std::vector<std::string> known_;
  std::map<std::string, std::pair<int, std::string>> values_;  // line and text
};

struct Description {
  Block header;
  std::map<std::int64_t, Block> tiers = {};
};

bool opens_the_data(std::string_view word) {
  const std::string key = lower_case(word);
  return key.starts_with("node") || key.starts_with("tier") || key.starts_with("pod");
}

Description parse(const TextFile& file) {
  Description description{{file.at(0), "the header", {"Nodes", "Tiers", "Podsize"}}};
  Block* block = &description.header;
  bool is_title = true;
  for (const TextFile::Line& line : file.lines()) {
    const auto words = split_words(line.text.substr(0, line.text.find('#')));
    // Every key that comes first is required, so none can be lost as a title unnoticed.
    is_title = is_title && (words.empty() || !opens_the_data(words[0]));
    if (words.empty() || is_title) continue;
    file.reading(line.number, [&] {
      if (words.size() != 2) throw ValueError("expected a key and one number, as 'Nodes 128'");
      if (lower_case(words[0]) != "tier") {
        block->add(words[0], words[1], line.number);
        return;
      }
      const std::int64_t tier = parse_integer(words[1]);
      const auto [entry, is_new] = description.tiers.try_emplace(
          tier, file.at(line.number), fmt::format("tier {}", tier),
          std::vector<std::string>{"Downlink_speed_Gbps", "Downlink_Latency_ns", "Radix_Down",
                                   "Radix_Up", "Oversubscribed", "Bundle", "Switch_Latency_ns",
                                   "Queue_Up", "Queue_Down"});
      if (!is_new) throw ValueError(fmt::format("tier {} is given twice", tier));
      block = &entry->second;
    });
  }
  const std::int64_t count = description.header.count("Tiers");
  if (count != 2 && count != 3) description.header.fail("Tiers", "must be 2 or 3");
  if (std::ssize(description.tiers) != count || description.tiers.begin()->first != 0 ||
      description.tiers.rbegin()->first != count - 1) {
    description.header.fail("Tiers", fmt::format("needs blocks 'Tier 0' to 'Tier {}'", count - 1));
  }
  return description;
}

// A group is the switches of a tier that serve the same hosts: one leaf, a pod's spines, all cores.
struct TierShape {
  LinkSpec downlink = {};
  std::int64_t bundle = 1;
  std::int64_t children = 1;  // of one switch
  std::int64_t groups = 1;
  std::int64_t per_group = 1;
};

TierShape read_tier(const Block& tier) {
  TierShape shape{.downlink = {tier.read("Downlink_speed_Gbps", parse_rate, "Gbps"),
                               tier.read("Downlink_Latency_ns", parse_time, "ns")},
                  .bundle = tier.has("Bundle") ? tier.count("Bundle") : 1};
  try {
    check_link(shape.downlink);
  } catch (const ValueError& error) {
    throw InputError(tier.at(""), error.what());
  }
  shape.children = tier.per("Radix_Down", shape.bundle, "its Bundle");
  return shape;
}

// The ports fix the wiring, so `Oversubscribed` can only agree with them or not.
void check_ratio(const Block& tier, const TierShape& lower, const TierShape& upper,
                 const Settings& topology) {
  const auto capacity = [&](const std::string& radix, const TierShape& shape) {
    return static_cast<double>(tier.count(radix)) * static_cast<double>(shape.downlink.rate);
  };
  const double ratio = capacity("Radix_Down", lower) / capacity("Radix_Up", upper);
  const double stated = tier.has("Oversubscribed") ? tier.read("Oversubscribed", parse_number) : 1;
  if (std::abs(ratio - stated) > 0.01 * ratio) {
    topology.warn(tier.at("Oversubscribed"),
                  fmt::format("Oversubscribed is {:g}, but the radixes and speeds, which are "
                              "followed, give {:g}",
                              stated, ratio));
  }
}

std::vector<TierShape> read_shapes(const Description& description, const Settings& topology) {
  const auto& [header, tiers] = description;
  std::vector<TierShape> shapes;
  shapes.reserve(tiers.size());
  for (const auto& [number, tier] : tiers) shapes.push_back(read_tier(tier));
  if (shapes[0].bundle != 1) tiers.at(0).fail("Bundle", "must be 1: a host has one port");
  const std::int64_t pods = header.per("Nodes", header.count("Podsize"), "Podsize");
  const std::int64_t leaves_per_pod =
      header.per("Podsize", shapes[0].children, "Radix_Down of tier 0");
  if (shapes.size() == 2 && pods != 1) header.fail("Podsize", "must equal Nodes with two tiers");
  shapes[0].groups = pods * leaves_per_pod;
  shapes[1].groups = pods;
  for (std::int64_t tier = 1; tier < std::ssize(shapes); ++tier) {
    const TierShape& below = shapes[tier - 1];
    TierShape& own = shapes[tier];
    const std::int64_t children = below.groups / own.groups;
    if (own.children != children) {
      tiers.at(tier).fail(
          "Radix_Down",
          fmt::format("must be {}, to reach {} {} with a Bundle of {}", children * own.bundle,
                      children, tier == 1 ? "leaves" : "pods", own.bundle));
    }
    own.per_group =
        below.per_group * tiers.at(tier - 1).per("Radix_Up", own.bundle, "the Bundle above");
    check_port_count(fmt::format("{}0", kTierNames.at(tier - 1)),
                     tiers.at(tier - 1).count("Radix_Down") + tiers.at(tier - 1).count("Radix_Up"));
    check_ratio(tiers.at(tier - 1), below, own, topology);
  }
  return shapes;
}

void warn_of_unused(const Description& description, const Settings& topology) {
  for (const auto& [number, tier] : description.tiers) {
    for (const std::string key : {"Queue_Up", "Queue_Down"}) {
      if (!tier.has(key)) continue;
      topology.warn(tier.at(key), fmt::format("{} is ignored, as htsim's UEC ignores it; set "
                                              "switch.tiers.{}.threshold",
                                              key, kTierNames.at(number)));
    }
  }
  const Block& top = description.tiers.rbegin()->second;
  if (top.has("Radix_Up")) topology.warn(top.at("Radix_Up"), "the top tier's Radix_Up is ignored");
}

Blueprint read(const Settings& /*format*/, const Settings& topology, const TextFile& file) {
  const Description description = parse(file);
  const std::vector<TierShape> shapes = read_shapes(description, topology);
  warn_of_unused(description, topology);
  const std::int64_t hosts = description.header.count("Nodes");
  auto nodes = static_cast<double>(hosts);
  double cables = 0;
  for (const TierShape& shape : shapes) {
    const double switches =
        static_cast<double>(shape.groups) * static_cast<double>(shape.per_group);
    nodes += switches;
    cables += switches * static_cast<double>(shape.children * shape.bundle);
  }
  check_fabric_size(topology, nodes, cables);

  Blueprint plan;
  plan.routes = up_down_routes;
  NodeId first_below = plan.add_hosts(hosts);
  TierShape below{.groups = hosts};
  for (const auto& [number, tier] : description.tiers) {
    const TierShape& own = shapes[number];
    const NodeId first = plan.add_switches(kTierNames.at(number), own.groups * own.per_group);
    if (tier.has("Switch_Latency_ns")) {
      const Time latency = tier.read("Switch_Latency_ns", parse_time, "ns");
      if (latency > kSecond) tier.fail("Switch_Latency_ns", "must be at most a second");
      for (NodeSpec& node : std::span(plan.nodes).subspan(first)) node.latency = latency;
    }
    // The switch at place p of its group joins places p, p + n, p + 2n, ... of the group above.
    for (std::int64_t child = 0; child < below.groups * below.per_group; ++child) {
      const std::int64_t group = child / below.per_group / own.children;
      for (auto place = child % below.per_group; place < own.per_group; place += below.per_group) {
        for (std::int64_t link = 0; link < own.bundle; ++link) {
          plan.connect(first_below + child, first + (group * own.per_group) + place, own.downlink);
        }
      }
    }
    first_below = first;
    below = own;
  }
  return plan;
}

const Registration<TopologyReader> registration{
    {.category = "topology_format",
     .kind = "htsim",
     .help =
         "htsim's .topo: Nodes, Tiers and Podsize, then each tier's radixes, speed and latency."},
    read};

}  // namespace
}  // namespace netweave
