#include "net/trees/aggregation.hpp"

namespace netweave {
namespace {

const SectionRegistration section{{
    .name = "aggregation",
    .help = "In-network reduction: switches add up the packets that climb a tree, and copy the sum "
            "down it.",
    .parameters =
        {
            {"slots", Type::integer, "auto",
             "Packets that one job's trees may have in a switch at once, divided evenly among "
             "them; auto gives each tree twice what keeps its links full. Under atp, all jobs "
             "share "
             "this many",
             "1..1000000"},
            {"payload", Type::size, "auto",
             "Of a packet and a slot; auto, and the most, is transport.mtu", "1B..4MiB"},
            {"latency", Type::time, "0ns",
             "From the last part of a sum until it can leave, on top of the switch's latency",
             "0..1s"},
            {"trees", Type::integer, "511",
             "The most that a switch holds; the channels of one communicator count as one", "0.."},
            {"trees_per_port", Type::integer, "1", "The same for one port", "0.."},
        },
    .default_kind = "sharp",
    .can_be_off = true,
}};

Aggregation with_reserved_slots(const Settings& settings) {
  Aggregation aggregation{.latency = settings.time("latency"),
                          .trees = settings.integer("trees"),
                          .trees_per_port = settings.integer("trees_per_port"),
                          .recovers = settings.kind() == "switchml"};
  if (settings.has("slots")) aggregation.slots = settings.integer("slots");
  if (settings.has("payload")) aggregation.payload = settings.size("payload");
  return aggregation;
}

const Registration<AggregationMaker> sharp{
    {.category = "aggregation",
     .kind = "sharp",
     .help = "Streaming aggregation as in SHARP, with Quantum-2's limits. It needs a lossless "
             "fabric: a tree that loses a packet fails."},
    with_reserved_slots};

const Registration<AggregationMaker> switchml{
    {.category = "aggregation",
     .kind = "switchml",
     .help = "For lossy Ethernet, after SwitchML (Sapio et al., 2021): hosts resend, and switches "
             "keep a shadow copy of each slot and a bitmap of what it holds.",
     .fallbacks = {{"slots", "256"}, {"payload", "1024B"}, {"trees", "1"}}},
    with_reserved_slots};

}  // namespace

std::optional<Aggregation> read_aggregation(const Settings& switches) {
  if (!switches.has("aggregation")) return std::nullopt;
  return switches.section("aggregation").make<AggregationMaker>();
}

}  // namespace netweave
