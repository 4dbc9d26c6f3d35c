#include "tools/import/hpcc_scenario.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/format.hpp"
#include "core/io/yaml.hpp"
#include "core/merge.hpp"
#include "core/quantity.hpp"
#include "net/fabric_plan.hpp"
#include "sim/simulation.hpp"
#include "tools/import/hpcc_config.hpp"

namespace netweave {
namespace {

constexpr std::string_view kSection = "scenario";
// These are the values of CC_MODE.
constexpr int kDcqcn = 1;
constexpr int kHpcc = 3;
constexpr int kTimely = 7;
constexpr int kDctcp = 8;
constexpr int kPint = 10;

class HpccImporter {
 public:
  explicit HpccImporter(const std::string& path) : config_(path) {
    scenario_.where = Location::in(path);
  }

  ImportedScenario run() && {
    add_files();
    const Settings outline(scenario_, kSection);
    const FabricPlan fabric(outline.section("topology"), outline.section("switch"));
    add_buffer(fabric.topology());
    add_marking(fabric.topology());
    add_packets();
    add_control(fabric);
    add_faults(fabric.topology());
    copy("SIMULATOR_STOP_TIME", "stop.time", "s");
    warn_of_the_rest(fabric.topology());

    const Settings scenario(scenario_, kSection);
    const Simulation trial(scenario);
    ImportedScenario result{std::move(scenario_), config_.warnings(), advice()};
    std::ranges::copy(scenario.findings().warnings, std::back_inserter(result.warnings));
    return result;
  }

 private:
  // Sets a scenario value. A fault in it is reported at the line of `key`.
  void set(const std::string& path, const std::string& yaml, const std::string& key = "") {
    merge_at(scenario_, path, parse_yaml(yaml, config_.where(key), false), kSection);
  }

  void copy(const std::string& key, const std::string& path, const std::string& unit = "") {
    if (const std::string word = config_.word(key); !word.empty()) {
      set(path, word + unit, key);
    } else {
      config_.warn(key, fmt::format("is missing, so {} keeps netweave's default", path));
    }
  }

  void copy_flag(const std::string& key, const std::string& path) {
    set(path, config_.flag(key) ? "true" : "false", key);
  }

  void copy_rate(const std::string& key, const std::string& path) {
    const bool is_bare = config_.word(key).find_first_not_of("0123456789") == std::string::npos;
    copy(key, path, is_bare ? "bps" : "");
  }

  void copy_timer(const std::string& key, const std::string& path) {
    copy(key, path, "us");
    if (config_.has(key) && config_.number(key) != std::floor(config_.number(key))) {
      config_.warn(key, "is taken as written, though ns-3 drops the fraction");
    }
  }

  void add_files() {
    const auto set_path = [&](const std::string& path, const std::string& key) {
      merge_at(scenario_, path, Config::scalar(config_.file(key), config_.where(key)), kSection);
    };
    set("topology", "{kind: file, format: hpcc}", "TOPOLOGY_FILE");
    set_path("topology.path", "TOPOLOGY_FILE");
    set("workloads", "[{kind: flows, format: hpcc}]", "FLOW_FILE");
    set_path("workloads.0.path", "FLOW_FILE");
  }

  void add_buffer(const Topology& topology) {
    copy("BUFFER_SIZE", "switch.buffer", "MiB");
    set("switch.scheduler.strict", "[0]");
    if (!config_.flag("PAUSE_TIME")) {
      set("switch.flow_control", "none", "PAUSE_TIME");
      config_.warn("PAUSE_TIME",
                   "0 turns PFC off; queues then overflow at the egress, not at "
                   "the ingress as in ns-3");
      return;
    }
    set("switch.flow_control",
        "{kind: pfc, classes: [1, 2, 3, 4, 5, 6, 7], reserve: 4KiB, xon_offset: 3KiB, "
        "response: 0ns}");
    std::set<Time> delays;
    for (const Link& link : topology.links()) delays.insert(link.spec.delay);
    if (delays.size() == 1) {
      set("switch.flow_control.headroom", format_time(3 * *delays.begin()), "TOPOLOGY_FILE");
    } else {
      config_.warn("TOPOLOGY_FILE",
                   "links differ in delay, so each port gets the headroom that "
                   "it needs, not ns-3's three link delays");
    }
  }

  [[nodiscard]] std::map<Rate, std::string> by_rate(const std::string& key) const {
    const std::vector<std::string> words = config_.words(key);
    std::map<Rate, std::string> values;
    for (std::size_t pair = 1; pair + 1 < words.size(); pair += 2) {
      values[parse_rate(words[pair] + "bps")] = words[pair + 1];
    }
    return values;
  }

  void add_marking(const Topology& topology) {
    if (!config_.flag("ENABLE_QCN")) {
      set("switch.ecn", "off", "ENABLE_QCN");
      return;
    }
    std::set<Rate> rates;
    for (const Link& link : topology.links()) {
      if (!topology.is_host(link.src)) rates.insert(link.spec.rate);
    }
    Config curves = Config::list(config_.where("KMIN_MAP"));
    for (const Rate rate : rates) {
      Config curve = Config::map(curves.where);
      curve.set("rate", Config::scalar(format_rate(rate), curves.where));
      for (const auto& [key, name, unit] :
           {std::tuple("KMIN_MAP", "kmin", "KB"), std::tuple("KMAX_MAP", "kmax", "KB"),
            std::tuple("PMAX_MAP", "pmax", "")}) {
        if (const auto values = by_rate(key); values.contains(rate)) {
          curve.set(name, Config::scalar(values.at(rate) + unit, config_.where(key)));
        } else {
          config_.warn(key, fmt::format("has no entry for {}, so those ports mark by netweave's "
                                        "default curve",
                                        format_rate(rate)));
        }
      }
      if (curve.children.size() == 4) curves.children.push_back(std::move(curve));
    }
    merge_at(scenario_, "switch.ecn.by_rate", curves, kSection);
  }

  void add_packets() {
    // ACKs travel in their flow's class whatever ACK_HIGH_PRIO says: it never reaches the switch.
    set("transport", "{kind: roce, header: 48B, ack: 60B, ack_class: data}");
    // ns-3 has no timer to copy, and a short one completes a flow whose tail is lost.
    set("transport", "{auto_rto: queues, scale_to: fabric}");
    set("transport.recovery", "{kind: go_back_n, nack_interval: 500us}");
    copy("PACKET_PAYLOAD_SIZE", "transport.mtu", "B");
  }

  void add_control(const FabricPlan& fabric) {
    const auto mode = parse_integer(config_.word("CC_MODE"));
    if (mode == kDcqcn) {
      add_dcqcn();
    } else if (mode == kHpcc || mode == kPint) {
      add_hpcc(mode == kPint);
    } else if (mode == kTimely) {
      add_timely();
    } else if (mode == kDctcp) {
      set("transport.cc", "{kind: dctcp, cut_on_loss: false}", "CC_MODE");
      copy("EWMA_GAIN", "transport.cc.g");
      copy_rate("DCTCP_RATE_AI", "transport.cc.additive_increase");
    } else {
      config_.fail("CC_MODE", fmt::format("{} is not 1 (DCQCN), 3 (HPCC), 7 (TIMELY), 8 (DCTCP) "
                                          "or 10 (HPCC-PINT)",
                                          mode));
    }
    copy_rate("MIN_RATE", "transport.cc.min_rate");
    add_window(fabric);
  }

  void add_dcqcn() {
    set("transport.cc", "{kind: dcqcn, notify: ack}", "CC_MODE");
    copy("EWMA_GAIN", "transport.cc.g");
    copy_timer("ALPHA_RESUME_INTERVAL", "transport.cc.alpha_interval");
    copy_timer("RATE_DECREASE_INTERVAL", "transport.cc.decrease_interval");
    copy_timer("RP_TIMER", "transport.cc.increase_interval");
    copy("FAST_RECOVERY_TIMES", "transport.cc.fast_recovery_steps");
    copy_rate("RATE_AI", "transport.cc.additive_increase");
    copy_rate("RATE_HAI", "transport.cc.hyper_increase");
    copy_flag("CLAMP_TARGET_RATE", "transport.cc.clamp_target");
  }

  void add_hpcc(bool is_pint) {
    // An ACK is 46 B and the telemetry, padded to 60 B.
    set("transport.cc", is_pint ? "{kind: hpcc, telemetry: 2B}" : "{kind: hpcc, telemetry: 42B}",
        "CC_MODE");
    set("transport.ack", is_pint ? "58B" : "46B");
    copy("U_TARGET", "transport.cc.eta");
    copy("MI_THRESH", "transport.cc.max_stage");
    copy_rate("RATE_AI", "transport.cc.additive_increase");
    if (is_pint) {
      config_.warn("CC_MODE",
                   "10 (HPCC-PINT) runs as HPCC with 2 B of exact telemetry; "
                   "PINT_LOG_BASE and PINT_PROB are ignored");
      return;
    }
    copy_flag("FAST_REACT", "transport.cc.fast_react");
    copy_flag("MULTI_RATE", "transport.cc.rate_per_hop");
    copy_flag("SAMPLE_FEEDBACK", "transport.cc.skip_empty_hops");
    const double scale = config_.number("INT_MULTI");
    set("transport.cc.sent_unit", fmt::format("{}B", 128 * scale), "INT_MULTI");
    set("transport.cc.queue_unit", fmt::format("{}B", 80 * scale), "INT_MULTI");
    set("transport.cc.time_unit", "1ns");
  }

  void add_timely() {
    set("transport.cc", "{kind: timely, t_low: 50us, t_high: 500us, min_rtt: 20us}", "CC_MODE");
    copy_rate("RATE_AI", "transport.cc.additive_increase");
    copy_rate("RATE_HAI", "transport.cc.hyper_increase");
  }

  // ns-3's round trip counts the payload alone, in whole nanoseconds, and not the ACK.
  void add_window(const FabricPlan& fabric) {
    const Topology& topology = fabric.topology();
    const Bytes payload = Settings(scenario_, kSection).section("transport").size("mtu");
    Time round_trip = 0;
    Rate slowest = kFastestRate;
    for (const LinkId id : fabric.network_routes().longest_route()) {
      const LinkSpec& link = topology.links()[id].spec;
      round_trip += (2 * link.delay) + (time_for(payload, link.rate) / kNanosecond * kNanosecond);
      slowest = std::min(slowest, link.rate);
    }
    set("transport.cc.base_rtt", format_time(std::max(round_trip, kNanosecond)), "TOPOLOGY_FILE");
    if (!config_.flag("HAS_WIN")) {
      set("transport.cc.window", "none", "HAS_WIN");
      return;
    }
    set("transport.cc.window", config_.flag("VAR_WIN") ? "variable" : "fixed", "VAR_WIN");
    if (!config_.flag("GLOBAL_T") && fabric.network_routes().most_hops() > 2) {
      config_.warn("GLOBAL_T", "0 is ignored: all flows take the round trip of the longest route");
    }
    if (std::ranges::any_of(topology.links(), [&](const Link& link) {
          return topology.is_host(link.src) && link.spec.rate != slowest;
        })) {
      config_.warn("HAS_WIN",
                   "a window follows its own NIC's rate here, where ns-3 gives all "
                   "flows the largest bandwidth-delay product of any path");
    }
  }

  void add_faults(const Topology& topology) {
    Config faults = Config::list(scenario_.where);
    const auto add = [&](const std::string& key, const std::string& yaml) {
      faults.children.push_back(parse_yaml(yaml, config_.where(key), false));
    };
    if (config_.flag("ERROR_RATE_PER_LINK")) {
      for (const std::string& links : links_without_loss(topology)) {
        add("ERROR_RATE_PER_LINK", fmt::format("{{kind: loss, link: {}, probability: {}}}", links,
                                               config_.word("ERROR_RATE_PER_LINK")));
      }
    }
    if (const auto words = config_.words("LINK_DOWN"); parse_number(words[0]) > 0) {
      const auto name = [&](const std::string& word) {
        const double node = parse_number(word);
        if (node >= static_cast<double>(topology.nodes().size()) || node != std::floor(node)) {
          config_.fail("LINK_DOWN", "the topology has no node " + word);
        }
        return topology.name(static_cast<NodeId>(node));
      };
      // LINK_DOWN's time counts from the 2 s at which flows usually start.
      add("LINK_DOWN",
          fmt::format("{{kind: link_down, link: [{}, {}], at: {}}}", name(words[1]), name(words[2]),
                      format_time((2 * kSecond) + parse_time(words[0] + "us"))));
      set("reconvergence", "{local: 0us, global: 0us}", "LINK_DOWN");
    }
    if (!faults.children.empty()) scenario_.set("faults", std::move(faults));
  }

  // Returns the links without a loss rate of their own, as values for a fault's `link`. A link's
  // own rate replaces the config's.
  static std::set<std::string> links_without_loss(const Topology& topology) {
    if (std::ranges::none_of(topology.links(), [](const Link& link) { return link.spec.loss > 0; }))
      return {"all"};
    std::set<std::string> pairs;
    for (const Link& link : topology.links()) {
      if (link.spec.loss > 0 || link.src > link.dst) continue;
      pairs.insert(fmt::format("[{}, {}]", topology.name(link.src), topology.name(link.dst)));
    }
    return pairs;
  }

  [[nodiscard]] bool writes(const std::string& key) const {
    return config_.has(key) && config_.word(key) != "/dev/null";
  }

  void warn_of_the_rest(const Topology& topology) {
    const auto warn_if = [&](bool applies, const std::string& key, const std::string& message) {
      if (applies && config_.has(key)) config_.warn(key, message);
    };
    std::set<std::pair<NodeId, NodeId>> pairs;
    for (const Link& link : topology.links()) pairs.emplace(link.src, link.dst);
    warn_if(pairs.size() < topology.links().size(), "TOPOLOGY_FILE",
            "parallel links all carry traffic here, where ns-3 routes over one of them");
    warn_if(!config_.flag("RATE_BOUND"), "RATE_BOUND",
            "0 is ignored: senders are paced at their current rate");
    warn_if(config_.flag("ACK_HIGH_PRIO"), "ACK_HIGH_PRIO",
            "ACKs share their flow's class, as in ns-3's switches, so here a paused NIC holds "
            "them too; transport.ack_class: 0 puts them first everywhere");
    warn_if(config_.flag("L2_BACK_TO_ZERO"), "L2_BACK_TO_ZERO",
            "is ignored, with L2_CHUNK_SIZE: a sender goes back to the lost packet");
    warn_if(!config_.flag("L2_ACK_INTERVAL") ||
                config_.number("L2_ACK_INTERVAL") > config_.number("PACKET_PAYLOAD_SIZE"),
            "L2_ACK_INTERVAL",
            "is ignored: each packet gets an ACK, as in ns-3 once a flow is this far; "
            "transport.ack_every coalesces them");
    warn_if(!config_.flag("USE_DYNAMIC_PFC_THRESHOLD"), "USE_DYNAMIC_PFC_THRESHOLD",
            "has no effect, as in ns-3; set switch.threshold for a static one");
    for (const char* key : {"DATA_RATE", "LINK_DELAY"}) {
      warn_if(true, key, "has no effect, as in ns-3: the topology file gives it");
    }
    warn_if(config_.flag("ENABLE_TRACE") && writes("TRACE_OUTPUT_FILE"), "TRACE_OUTPUT_FILE",
            "no packet trace is written, so ENABLE_TRACE and TRACE_FILE are ignored");
    warn_if(writes("QLEN_MON_FILE"), "QLEN_MON_FILE",
            "is not written, so QLEN_MON_START and QLEN_MON_END are ignored; the result's "
            "/telemetry holds each queue over time");
  }

  [[nodiscard]] std::vector<std::string> advice() const {
    std::vector<std::string> lines;
    for (const auto& [key, format] :
         {std::pair("FCT_OUTPUT_FILE", "hpcc-fct"), std::pair("PFC_OUTPUT_FILE", "hpcc-pfc")}) {
      if (!writes(key)) continue;
      lines.push_back(fmt::format(
          "{}: after the run, 'netweave export RESULT.h5 --format {} -o FILE' writes it", key,
          format));
    }
    return lines;
  }

  HpccConfig config_;
  Config scenario_ = Config::map();
};

}  // namespace

ImportedScenario import_hpcc(const std::string& config_path) {
  return HpccImporter(config_path).run();
}

}  // namespace netweave
