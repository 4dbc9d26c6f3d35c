// Finds ports that discard packets although their counters show little load.
#include "core/display/readable.hpp"
#include "core/format.hpp"
#include "tools/diagnose/finding.hpp"

namespace netweave::playbook {

std::vector<Finding> find_microburst_loss(const Case& run) {
  constexpr Time kLongestMicroburst = 100 * kMicrosecond;
  constexpr double kLightUse = 0.5;
  const Observations& seen = run.seen;
  std::vector<Finding> findings;
  for (std::size_t port = 0; port < seen.ports.size(); ++port) {
    const SeenPort& own = seen.ports[port];
    const PortLoad& load = run.load.ports[port];
    if (own.discards == 0 || !seen.src(port).is_switch()) continue;
    const Time burst = time_for(load.longest_burst, own.rate);
    // Long intervals merge bursts, but then the port is far from full in them.
    const bool is_brief =
        burst <= kLongestMicroburst ||
        static_cast<double>(load.sent_while_dropping) < kLightUse * own.capacity(load.dropping);
    const bool lacks_headroom = own.headroom_discards > 0;
    if (!is_brief && !lacks_headroom) continue;
    findings.push_back(
        {.kind = "microburst_loss",
         .weight = weight_of_discards(seen, port),
         .where = run.ends(port),
         .port = port,
         .evidence =
             fmt::format("{} was {} used over the run{}, yet {}{}", seen.name_of(port),
                         percent(static_cast<double>(own.tx_bytes) / own.capacity(seen.duration)),
                         seen.has_telemetry ? " and never backlogged for more than " +
                                                  readable_time(static_cast<double>(burst))
                                            : "",
                         queue_evidence(run.seen, own),
                         lacks_headroom ? ", in a lossless class whose headroom overflowed" : ""),
         .remedy = lacks_headroom ? "Raise the PFC headroom to what the cable's round trip needs."
                                  : "Give the queue more of the buffer, trim or pause instead of "
                                    "dropping, or start senders with a smaller window."});
  }
  return findings;
}

}  // namespace netweave::playbook
