#include "engines/flow/options.hpp"

#include <algorithm>

#include "core/registry.hpp"

namespace netweave {
namespace {

constexpr std::int64_t kUsualHops = 500'000;
constexpr std::int64_t kHopsWithReuse = 16'000'000;
constexpr std::int64_t kUsualChecks = 3;

const SectionRegistration engine_section{{
    .name = "engine",
    .help = "How the network is simulated.",
    .default_kind = "packet",
}};

const ModelRegistration packet_model{
    {.category = "engine", .kind = "packet", .help = "Every packet, on every link."}};

const ModelRegistration flow_model{
    {.category = "engine",
     .kind = "flow",
     .help = "Whole calls and messages share the links, at costs that short packet runs measure.",
     .parameters = {
         {"trials", Type::section, "{}",
          "The packet runs that measure costs; off leaves plain max-min sharing", "trials"},
         {"checks", Type::integer, "auto",
          "How many stretches of the run are repeated as packets, to state its error; auto is 3",
          "0..1000"},
         {"zoom", Type::section, "off", "A part of the run that runs as packets", "zoom"},
     }}};

const SectionRegistration trials_section{{
    .name = "trials",
    .help = "The short packet runs from which the flow engine learns what traffic costs.",
    .parameters = {{"hops", Type::integer, "auto",
                    "The size to which a trial is cut down, as links that its packets cross; auto "
                    "is 500,000, or with reuse 16 million",
                    "10000..1e12"}},
    .can_be_off = true,
}};

const SectionRegistration zoom_section{{
    .name = "zoom",
    .help = "A part of a flow run that runs as packets, and so has queues, marks and pauses.",
    .parameters =
        {
            {"from", Type::time, "0", "When it begins"},
            {"until", Type::time, "never", "When it ends"},
            {"warm_up", Type::time, "auto",
             "How long before `from` the packets begin, so that queues and controls have settled; "
             "auto is the time in which all NICs could send 32 GB, from 2 to 50 ms"},
            {"workloads",
             Type::text,
             "unset",
             "The names or positions of the workloads to follow; by default all",
             {},
             true},
            {"hosts", Type::integer, "unset", "The hosts whose traffic to follow; by default all",
             "0..", true},
        },
    .can_be_off = true,
}};

const SectionRegistration reuse_section{{
    .name = "reuse",
    .help = "The flow engine at its most careful: it measures each group's own calls, with longer "
            "trials.",
    .parameters =
        {
            {"samples", Type::integer, "2", "The fewest repeats of a call that are measured",
             "2..500"},
            {"tolerance", Type::number, "0.02",
             "Measuring goes on until a call's mean time is known to this share, at 95% confidence",
             "0..1"},
        },
    .can_be_off = true,
}};

}  // namespace

double TrialOptions::hops_for(std::int64_t ranks) const {
  constexpr double kRanks = 64;
  return hops * std::clamp(static_cast<double>(ranks) / kRanks, 1.0, kRanks);
}

double TrialOptions::hops_in_place() const {
  constexpr double kTrials = 32;
  return std::max(hops, kTrials * check_hops);
}

FlowOptions::FlowOptions(const Cluster& cluster) {
  const Settings& scenario = cluster.scenario;
  const bool is_baseline = cluster.variant.only_workload.has_value();
  const bool reuses = scenario.has("reuse");
  trials = {.hops = static_cast<double>(reuses ? kHopsWithReuse : kUsualHops),
            .check_hops = kUsualHops,
            .is_by_group = reuses};
  checks = is_baseline ? 0 : kUsualChecks;
  if (reuses) {
    trials->samples = scenario.section("reuse").integer("samples");
    trials->tolerance = scenario.section("reuse").number("tolerance");
  }
  const Settings engine = scenario.section("engine");
  if (engine.kind() != "flow") {
    if (reuses)
      scenario.ignore("engine", "reuse is a setting of the flow engine; turn it off for packets");
    return;
  }
  if (engine.has("zoom") && !is_baseline) zoom = engine.section("zoom");
  if (engine.has("trials")) {
    trials->hops = static_cast<double>(
        engine.section("trials").integer_or("hops", std::llround(trials->hops)));
    if (!reuses) trials->check_hops = trials->hops;
    if (!is_baseline) checks = engine.integer_or("checks", checks);
    return;
  }
  if (reuses) engine.fail("trials", "cannot be off with reuse, which replays what trials measure");
  if (engine.has("checks")) engine.fail("checks", "run packets, so trials must not be off");
  trials.reset();
  checks = 0;
}

bool asks_for_flows(const Settings& scenario) {
  return scenario.section("engine").kind() == "flow" || scenario.has("reuse");
}

}  // namespace netweave
