#include "sim/summary/network_summary.hpp"

#include <algorithm>

#include "core/format.hpp"

namespace netweave {

void add_network_totals(const Results& results, Summary& summary) {
  LinkTotals all;
  LinkTotals fabric;
  LinkTotals scale_up;
  for (const LinkRow& link : results.links) {
    const LinkTotals& one = link.totals;
    LinkTotals& part = link.is_scale_up ? scale_up : fabric;
    part.tx_bytes += one.tx_bytes;
    part.max_queue_bytes = std::max(part.max_queue_bytes, one.max_queue_bytes);
    part.peak_xoff_use = std::max(part.peak_xoff_use, one.peak_xoff_use);
    all.drops += one.drops;
    all.trims += one.trims;
    all.ecn_marks += one.ecn_marks;
    all.pauses += one.pauses;
    all.paused += one.paused;
    std::ranges::transform(all.drops_by_cause, one.drops_by_cause, all.drops_by_cause.begin(),
                           std::plus{});
  }
  using enum Unit;
  const PacketTotals& packets = results.packets;
  summary.add("packets.data_sent", none, "Data packets, counting first transmissions only",
              packets.data_sent);
  summary.add("packets.data_hops", none, "Links that data packets crossed", packets.data_hops);
  summary.add("packets.retransmitted", none, "Data packets that were sent again",
              packets.retransmitted);
  summary.add("packets.dropped", none, "Packets that were dropped", all.drops);
  summary.add("packets.trimmed", none, "Packets that switches cut down to their headers",
              all.trims);
  summary.add("packets.ecn_marked", none, "ECN marks that switches set", all.ecn_marks);
  summary.add("packets.sent", none, "Packets of all kinds that were sent, within servers too",
              packets.sent);
  summary.add("packets.received", none, "Packets of all kinds that arrived", packets.received);
  summary.add("packets.in_flight", none, "Packets on links and in buffers at the end",
              packets.in_flight);
  for (std::size_t cause = 0; cause < kDropCauseNames.size(); ++cause) {
    summary.add(fmt::format("drops.{}", kDropCauseNames[cause]), none, kDropCauseHelp[cause],
                all.drops_by_cause[cause]);
  }
  summary.add("pfc.pauses", none, "Times that a sender was paused", all.pauses);
  summary.add("pfc.paused_ps", picoseconds, "Time paused, summed over links", all.paused);
  summary.add("pfc.peak_xoff_use", none, "The highest share of a pause threshold that was used",
              fabric.peak_xoff_use);
  summary.add("links.tx_bytes", bytes, "Wire bytes, summed over the fabric's links",
              fabric.tx_bytes);
  summary.add("links.max_queue_bytes", bytes, "The longest queue of any link of the fabric",
              fabric.max_queue_bytes);
  summary.add("scale_up.tx_bytes", bytes, "Bytes, summed over the links of scale-up switches",
              scale_up.tx_bytes);
  summary.add("scale_up.max_queue_bytes", bytes,
              "The longest queue of any link of a scale-up switch", scale_up.max_queue_bytes);
}

}  // namespace netweave
