#include "net/trees/aggregation.hpp"

namespace netweave {
namespace {

Aggregation make_atp(const Settings& settings) {
  for (const char* key : {"trees", "trees_per_port"})
    settings.if_unread(key, "ATP reserves nothing for a job");
  Aggregation aggregation{
      .latency = settings.time("latency"),
      .trees = kForever,
      .trees_per_port = kForever,
      .recovers = true,
      .pool = settings.integer("slots"),
      .counters = {settings.counter("absorbed"), settings.counter("collisions"),
                   settings.counter("flushes"), settings.counter("server_packets"),
                   settings.counter("checked_sums"), settings.counter("slots_used")}};
  if (settings.has("payload")) aggregation.payload = settings.size("payload");
  if (settings.has("window")) aggregation.window = settings.integer("window");
  aggregation.mark_above = settings.size("mark_above");
  return aggregation;
}

const Registration<AggregationMaker> atp{
    {.category = "aggregation",
     .kind = "atp",
     .help = "After ATP (Lao et al., 2021), with the sizes of in-ATP/ATP: all jobs share a "
             "switch's slots on demand, and what collides or is resent is added by one of the "
             "job's hosts.",
     .parameters =
         {{"window", Type::integer, "auto",
           "The most packets that a worker may have unanswered in one tree; auto keeps its link "
           "full, but lets no job ask for more than all slots",
           "1..1000000"},
          {"mark_above", Type::size, "80KB",
           "The queue beyond which packets for a server are marked, whatever switch.ecn says; a "
           "mark halves "
           "the workers' windows",
           "0..1000TB"}},
     .fallbacks = {{"slots", "20000"}, {"payload", "248B"}},
     .outputs = {{"absorbed", Unit::none, "Packets that a switch added to a slot and kept"},
                 {"collisions", Unit::none, "Packets that found their slot taken, and went on"},
                 {"flushes", Unit::none, "Slots that a resent packet emptied"},
                 {"server_packets", Unit::none, "Packets that parameter servers were sent to add"},
                 {"checked_sums", Unit::none,
                  "Packets of sums that a destination found to hold each source's part once"},
                 {"slots_used", Unit::none, "The most slots of one switch in use at once",
                  OutputKind::peak}}},
    make_atp};

}  // namespace
}  // namespace netweave
