#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>
#include <utility>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "core/text.hpp"
#include "workloads/flows/readers.hpp"
#include "workloads/hosts.hpp"

namespace netweave {
namespace {

// The `name value` pairs and bare flags that follow a line's first word.
class Attributes {
 public:
  Attributes(std::span<const std::string_view> words, const std::vector<std::string>& known) {
    for (std::size_t index = 0; index < words.size();) {
      const std::string name = lower_case(words[index++]);
      if (std::ranges::find(known, name) == known.end()) {
        throw ValueError(fmt::format("'{}' is not known; {}", name, suggest(name, known)));
      }
      const bool has_value =
          index < words.size() && std::ranges::find(known, lower_case(words[index])) == known.end();
      if (!values_.emplace(name, has_value ? words[index++] : "").second) {
        throw ValueError(fmt::format("'{}' is given twice", name));
      }
    }
  }

  [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }

  [[nodiscard]] std::string_view text(const std::string& name) const {
    if (!has(name)) throw ValueError(fmt::format("'{}' is missing", name));
    if (values_.at(name).empty()) throw ValueError(fmt::format("'{}' needs a value", name));
    return values_.at(name);
  }

  [[nodiscard]] std::int64_t integer(const std::string& name) const {
    const std::int64_t value = parse_integer(text(name));
    if (value < 0) throw ValueError(fmt::format("{} {} is negative", name, value));
    return value;
  }

 private:
  std::map<std::string, std::string_view> values_;
};

class MatrixReader {
 public:
  MatrixReader(const TextFile& file, const Settings& settings, const Network& network)
      : file_(&file), settings_(&settings), network_(&network) {}

  Traffic read() && {
    for (const TextFile::Line& line : file_->lines()) {
      line_ = line.number;
      const auto words = split_words(line.text.substr(0, line.text.find('#')));
      if (!words.empty()) file_->reading(line_, [&] { read_line(words); });
    }
    if (traffic_.flows.empty()) {
      throw InputError(file_->at(0), "has no flows, such as '0->1 start 0 size 4096'");
    }
    check_counts();
    for (std::size_t index = 0; index < uses_.size(); ++index) {
      check_trigger(traffic_.triggers[index], uses_[index]);
    }
    return std::move(traffic_);
  }

 private:
  using Words = std::span<const std::string_view>;
  struct Announced {
    std::int64_t count;
    int line;
  };
  struct TriggerUse {
    int line;  // of its definition, or until then of its first mention
    bool is_defined = false;
    std::int64_t waiters = 0;
    std::int64_t activators = 0;
  };
  struct Connection {
    std::uint32_t last_flow;
    bool has_messages;
  };

  void read_line(Words words) {
    const std::string first = lower_case(words.front());
    if (first.find("->") != std::string::npos) {
      read_flow(first, words.subspan(1));
    } else if (first == "trigger") {
      read_trigger(words.subspan(1));
    } else if (first == "failure") {
      read_failure(words.subspan(1));
    } else if (first == "nodes" || first == "connections" || first == "triggers" ||
               first == "failures") {
      if (words.size() != 2) throw ValueError(fmt::format("'{}' needs one number", words.front()));
      if (!header_.emplace(first, Announced{parse_integer(words[1]), line_}).second) {
        throw ValueError(fmt::format("'{}' is given twice", words.front()));
      }
    } else if (traffic_.flows.empty() && std::ranges::find(words, "size") == words.end()) {
      settings_->warn(file_->at(line_), "this line is not known, so it is ignored");
    } else {
      throw ValueError(
          fmt::format("expected SRC->DST, 'trigger' or 'failure', not '{}'", words.front()));
    }
  }

  void read_flow(std::string_view pair, Words words) {
    static const std::vector<std::string> kKnown{
        "id", "msg", "start", "trigger", "size", "send_done_trigger", "recv_done_trigger", "prio"};
    const Attributes attributes(words, kKnown);
    const std::size_t arrow = pair.find("->");
    Flow flow{parse_host(pair.substr(0, arrow), *network_),
              parse_host(pair.substr(arrow + 2), *network_), parse_size(attributes.text("size"))};
    if (attributes.has("start") == attributes.has("trigger")) {
      throw ValueError("a flow needs either 'start' or 'trigger', and not both");
    }
    if (attributes.has("start")) flow.start = parse_time_in(attributes.text("start"), "us");
    flow.waits_for = mention(attributes, "trigger", &TriggerUse::waiters);
    flow.on_acknowledged = mention(attributes, "send_done_trigger", &TriggerUse::activators);
    flow.on_delivered = mention(attributes, "recv_done_trigger", &TriggerUse::activators);
    if (attributes.has("prio") && !std::exchange(has_priorities_, true)) {
      settings_->warn(file_->at(line_), "'prio' is ignored throughout, as htsim's UEC ignores it");
    }
    if (attributes.has("id")) {
      flow.label = attributes.integer("id");
      join_connection(flow, flow.label, attributes.has("msg"));
    }
    traffic_.flows.push_back(flow);
  }

  void join_connection(const Flow& flow, std::int64_t id, bool is_message) {
    const auto index = static_cast<std::uint32_t>(traffic_.flows.size());
    const auto [entry, is_new] = connections_.try_emplace(id, Connection{index, is_message});
    if (is_new) return;
    if (!is_message || !entry->second.has_messages) {
      throw ValueError(fmt::format("id {} is taken; lines that share one each need 'msg'", id));
    }
    Flow& last = traffic_.flows[std::exchange(entry->second.last_flow, index)];
    if (last.src != flow.src || last.dst != flow.dst) {
      throw ValueError(fmt::format("id {} is the connection {}->{}", id, last.src, last.dst));
    }
    last.next = index;
  }

  std::uint32_t trigger_index(std::int64_t id) {
    const auto [entry, is_new] =
        trigger_indices_.try_emplace(id, static_cast<std::uint32_t>(uses_.size()));
    if (is_new) {
      traffic_.triggers.push_back({id});
      uses_.push_back({line_});
    }
    return entry->second;
  }

  std::uint32_t mention(const Attributes& attributes, const std::string& name,
                        std::int64_t TriggerUse::* count) {
    if (!attributes.has(name)) return kNoId;
    const std::uint32_t index = trigger_index(attributes.integer(name));
    ++(uses_[index].*count);
    return index;
  }

  void read_trigger(Words words) {
    static const std::vector<std::string> kKnown{"id", "oneshot", "multishot", "barrier", "count"};
    const Attributes attributes(words, kKnown);
    const std::uint32_t index = trigger_index(attributes.integer("id"));
    Trigger& trigger = traffic_.triggers[index];
    if (std::exchange(uses_[index].is_defined, true)) {
      throw ValueError(fmt::format("trigger {} is defined twice", trigger.id));
    }
    uses_[index].line = line_;
    const std::array kinds{attributes.has("oneshot"), attributes.has("multishot"),
                           attributes.has("barrier")};
    if (std::ranges::count(kinds, true) != 1 ||
        attributes.has("count") != attributes.has("barrier")) {
      throw ValueError("a trigger is one of 'oneshot', 'multishot' and 'barrier count N'");
    }
    if (attributes.has("oneshot")) trigger.fires_at = 1;
    if (attributes.has("barrier")) trigger.fires_at = attributes.integer("count");
    if (trigger.fires_at == 0) throw ValueError("a barrier's count is at least 1");
  }

  void read_failure(Words words) {
    static const std::vector<std::string> kKnown{"switch_type", "switch_id", "link_id"};
    static const std::vector<std::string> kTiers{"tor", "agg", "core"};
    const Attributes attributes(words, kKnown);
    const std::string_view type = attributes.text("switch_type");
    const auto tier = std::ranges::find(kTiers, lower_case(type));
    if (tier == kTiers.end()) {
      throw ValueError(fmt::format("switch_type '{}' is not TOR, AGG or CORE", type));
    }
    traffic_.failed_links.push_back({static_cast<FailedLink::Tier>(tier - kTiers.begin()),
                                     attributes.integer("switch_id"), attributes.integer("link_id"),
                                     file_->at(line_)});
  }

  void check_count(const std::string& name, std::int64_t found) const {
    const auto entry = header_.find(name);
    if (entry == header_.end() || entry->second.count == found) return;
    throw InputError(
        file_->at(entry->second.line),
        fmt::format("announces {} {}, but the file holds {}", entry->second.count, name, found));
  }

  void check_counts() const {
    check_count("connections", std::ssize(traffic_.flows));
    check_count("triggers", std::ranges::count(uses_, true, &TriggerUse::is_defined));
    check_count("failures", std::ssize(traffic_.failed_links));
    const auto nodes = header_.find("nodes");
    if (nodes != header_.end() && nodes->second.count != std::ssize(network_->hosts())) {
      settings_->warn(file_->at(nodes->second.line),
                      fmt::format("the matrix is for {} hosts, and the topology has {}",
                                  nodes->second.count, network_->hosts().size()));
    }
  }

  void check_trigger(const Trigger& trigger, const TriggerUse& use) const {
    const Location where = file_->at(use.line);
    if (!use.is_defined) {
      throw InputError(where, fmt::format("no line 'trigger id {} ...' defines it", trigger.id));
    }
    const std::int64_t needed = trigger.fires_at.value_or(use.waiters);
    if (use.waiters > 0 && use.activators < needed) {
      throw InputError(where, fmt::format("trigger {} needs {} activations and only {} flows give "
                                          "one, so flows that wait for it would never start",
                                          trigger.id, needed, use.activators));
    }
  }

  const TextFile* file_;
  const Settings* settings_;
  const Network* network_;
  int line_ = 0;
  bool has_priorities_ = false;
  Traffic traffic_;
  std::map<std::string, Announced> header_;
  std::vector<TriggerUse> uses_;
  std::unordered_map<std::int64_t, std::uint32_t> trigger_indices_;
  std::unordered_map<std::int64_t, Connection> connections_;
};

}  // namespace

Traffic read_htsim_matrix(const TextFile& file, const Settings& settings, const Network& network) {
  return MatrixReader(file, settings, network).read();
}

}  // namespace netweave
