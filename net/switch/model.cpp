#include "net/switch/model.hpp"

#include "core/quantity.hpp"
#include "net/switch/usual_queueing.hpp"

namespace netweave {
namespace {

const SectionRegistration switch_section{{
    .name = "switch",
    .help = "The switches. NICs take their flow control, scheduler and link retry from here too.",
    .parameters =
        {
            {"chip", Type::section, "off", "The part that they are built on", "chip"},
            {"architecture", Type::section, "output_queued", "Where packets wait", "architecture"},
            {"latency", Type::time, "auto",
             "From a packet's arrival until it can leave; auto is the chip's, or 0", "0..1s"},
            {"forwarding", Type::choice, "store_and_forward",
             "Cut-through needs 64 B of a packet, unless the next link is faster",
             "store_and_forward cut_through"},
            {"buffer", Type::size, "auto",
             "Shared by all ports; auto is the chip's. Without a fixed chip it follows the ports, "
             "as "
             "160 MB at 400 Gb/s, and grows where a long link or the thresholds need it",
             "1B..1000TB"},
            {"cell", Type::size, "1B", "A packet takes whole cells of the buffer", "1B..64KiB"},
            {"threshold", Type::section, "dynamic", "One queue's share of the buffer", "threshold"},
            {"flow_control", Type::section, "pfc", "What holds senders back", "flow_control"},
            {"overflow", Type::choice, "drop", "What happens to data that does not fit",
             "drop trim"},
            {"trim_size", Type::size, "64B", "What is left of a trimmed packet", "1B..4MiB"},
            {"ecn", Type::section, "{}", "Marking of data packets", "ecn"},
            {"scheduler", Type::section, "{}", "How classes share a port", "scheduler"},
            {"routing", Type::section, "{kind: auto}", "The choice among routes", "routing"},
            {"programs", Type::section, "[]", "Code that sees each packet, in this order",
             "program", true},
            {"link_retry", Type::integer, "0",
             "How often a link replays a corrupt frame before it gives the frame up", "0..1000"},
            {"aggregation", Type::section, "off",
             "In-network reduction; if it is not given, a job with the algorithm sharp turns it on",
             "aggregation"},
            {"tiers", Type::section, "unset", "Changes to these keys for one tier", "tiers"},
            {"overrides", Type::section, "[]", "Changes to these keys for some switches, or later",
             "override", true},
        },
}};

const SectionRegistration tiers_section{{
    .name = "tiers",
    .help = "For each tier, what differs from the section `switch`. In a topology file, leaves are "
            "the switches with hosts, spines their neighbours, and cores the rest.",
    .parameters =
        {
            {"leaf", Type::section, "unset", "The switches that hosts are on", "switch"},
            {"spine", Type::section, "unset", "The tier above", "switch"},
            {"core", Type::section, "unset", "The tiers above that", "switch"},
            {"border", Type::section, "unset", "The switches with links between sites", "switch"},
        },
}};

const SectionRegistration scheduler_section{{
    .name = "scheduler",
    .help = "How the eight classes share a port.",
    .parameters =
        {
            {"strict", Type::integer, "[7]", "Classes served before the rest, the highest first",
             "0..7", true},
            {"weights", Type::number, "[1, 1, 1, 1, 1, 1, 1, 1]",
             "The other classes' shares of the bytes, for classes 0 to 7", "1e-6..1e6", true},
        },
    .default_kind = "weighted",
}};

const Registration<SchedulingMaker> weighted_scheduler{
    {.category = "scheduler",
     .kind = "weighted",
     .help = "Strict classes first, and the rest by start-time fair queueing."},
    [](const Settings& /*settings*/) -> PerSwitch<Scheduling> {
      return make_usual<WeightedScheduling>;
    }};

const SectionRegistration program_section{{
    .name = "program",
    .help = "Code that runs in each switch outside the servers, with hooks and timers.",
}};

const SectionRegistration threshold_section{{
    .name = "threshold",
    .help = "How much one queue may hold: at the ingress port before a lossless class is paused, "
            "at the egress port before a lossy one overflows.",
    .default_kind = "dynamic",
}};

Threshold make_dynamic(const Settings& settings) {
  return {.create = make_usual<PlannedAdmission>,
          .alpha = settings.has("alpha") ? std::optional(settings.number("alpha")) : std::nullopt};
}

Threshold make_static(const Settings& settings) {
  return {.create = make_usual<PlannedAdmission>, .limit = settings.depth("limit")};
}

const Registration<ThresholdMaker> dynamic_threshold{
    {.category = "threshold",
     .kind = "dynamic",
     .help = "A multiple of the free shared buffer (Choudhury and Hahne, 1998).",
     .parameters = {{"alpha", Type::number, "auto",
                     "Auto is 1 for lossy classes; for lossless ones 1/8 at the hosts' rate, "
                     "rising with the port's rate up to 1",
                     "1e-6..1e6"}}},
    make_dynamic};

const Registration<ThresholdMaker> static_threshold{
    {.category = "threshold",
     .kind = "static",
     .help = "A fixed amount.",
     .parameters = {{"limit", Type::depth, "1bdp", "Per port and class; class 7 has twice this"}}},
    make_static};

SchedulingPolicy read_scheduling(const Settings& settings) {
  SchedulingPolicy policy{.strict = read_classes(settings, "strict")};
  const std::vector<std::string> weights = settings.texts("weights");
  if (weights.size() != policy.weights.size()) {
    settings.fail("weights", "needs eight numbers, for classes 0 to 7");
  }
  std::ranges::transform(weights, policy.weights.begin(), parse_number);
  return policy;
}

void read_queueing(SwitchModel& model) {
  const Settings& section = model.settings;
  model.threshold = section.section("threshold").make<ThresholdMaker>();
  model.marking =
      section.has("ecn") ? section.section("ecn").make<MarkingMaker>() : make_usual<RedMarking>;
  model.scheduling = read_scheduling(section.section("scheduler"));
  model.scheduler = section.section("scheduler").make<SchedulingMaker>();
}

constexpr Bytes kCutThroughBytes = 64;

}  // namespace

SwitchModel::SwitchModel(const Settings& section, const Topology& topology, const Routes& routes)
    : settings(section),
      network(topology),
      chip(read_chip(section)),
      latency(chip ? section.time_or("latency", chip->latency)
                   : (section.has("latency") ? section.time("latency") : 0)),
      cut_through(section.text("forwarding") == "cut_through" ? kCutThroughBytes : 0),
      cell(section.size("cell")),
      trim_size(section.text("overflow") == "trim" ? section.size("trim_size") : 0),
      link_retries(static_cast<int>(section.integer("link_retry"))),
      flow_control(section.section("flow_control").make<FlowControlMaker>()),
      routing(section.section("routing").make<RoutingMaker>(topology, routes)),
      direct_routes(dynamic_cast<const DirectRoutes*>(&routes)),
      aggregation(read_aggregation(section)) {
  read_queueing(*this);
  for (const Settings& program : section.sections("programs"))
    programs.push_back(program.make<ProgramMaker>(topology));
  if (routing.program) programs.insert(programs.begin(), routing.program);
  if (!chip) return;
  for (const char* key : {"latency", "buffer"}) {
    if (section.has(key)) chip->settings.ignore(key, "the switch has its own");
  }
  if (chip->is_infiniband && flow_control.kind != FlowControl::Kind::credit &&
      section.raw("chip").where.is_users()) {
    section.warn("chip",
                 "is an InfiniBand part, and flow_control is not credit; extend an "
                 "InfiniBand preset");
  }
}

SwitchModel SwitchModel::changed(const Config& keys) const {
  SwitchModel other = *this;
  other.settings = settings.unrecorded().changed(keys);
  read_queueing(other);
  other.explain_queueing();
  return other;
}

void SwitchModel::explain_queueing() const {
  if (flow_control.kind == FlowControl::Kind::credit)
    settings.ignore("threshold", "credits decide what a queue may hold");
  if (!settings.config().find("ecn")->is_map()) return;
  const Settings ecn = settings.section("ecn");
  if (ecn.kind() != "red" || ecn.config().find("by_rate")->children.empty()) return;
  for (const char* key : {"kmin", "kmax", "pmax"})
    ecn.if_unread(key, ecn.path() + ".by_rate gives the curve of every port that marks");
  ecn.if_unread("by_rate", "no port that marks has that rate");
}

bool SwitchModel::can_share_lanes_with(const SwitchModel& other) const {
  return direct_routes == nullptr ||
         (settings.section("routing").kind() == other.settings.section("routing").kind() &&
          routing.channels == other.routing.channels &&
          flow_control.lossless == other.flow_control.lossless);
}

}  // namespace netweave
