// Finds time in which packets waited for optical circuits to be lit.
#include <algorithm>

#include "core/display/readable.hpp"
#include "core/format.hpp"
#include "tools/diagnose/finding.hpp"

namespace netweave::playbook {
namespace {

// How much of the interval the circuit was dark for. A rotor's turns are taken as evenly spread,
// unless its port sent nothing.
Time dark_time(const SeenCircuit& circuit, const Interval& now, std::size_t port) {
  if (circuit.period > 0) {
    if (now.tx_bytes[port] == 0) return now.length();
    return std::llround((1 - circuit.duty) * static_cast<double>(now.length()));
  }
  Time sum = 0;
  for (const Span& span : circuit.dark)
    sum += std::max<Time>(0, std::min(span.until, now.end) - std::max(span.from, now.start));
  return sum;
}

}  // namespace

std::vector<Finding> find_dark_circuits(const Case& run) {
  const Observations& seen = run.seen;
  if (std::ranges::none_of(seen.ports,
                           [](const SeenPort& port) { return port.circuit.has_value(); }))
    return {};
  std::vector<Time> waited(seen.ports.size());
  Time any_waited = 0;
  seen.for_each_interval([&](const Interval& now) {
    Time longest = 0;
    for (std::size_t port = 0; port < waited.size(); ++port) {
      const std::optional<SeenCircuit>& circuit = seen.ports[port].circuit;
      if (!circuit || now.max_queue[port] == 0) continue;
      const Time dark = dark_time(*circuit, now, port);
      waited[port] += dark;
      longest = std::max(longest, dark);
    }
    any_waited += longest;
  });
  const double share = static_cast<double>(any_waited) / static_cast<double>(seen.duration);
  if (any_waited == 0 || share < kLastingShare) return {};
  const auto port = static_cast<std::size_t>(std::ranges::max_element(waited) - waited.begin());
  return {
      {.kind = "dark_circuit",
       .weight = share,
       .where = run.ends(port),
       .port = port,
       .evidence = fmt::format(
           "packets waited for a dark circuit in {} of the run, longest at {}, for about {}",
           percent(share), seen.name_of(port), readable_time(static_cast<double>(waited[port]))),
       .remedy = seen.ports[port].rotates()
                     ? "Add uplinks, shorten the slot, or route large flows over two hops."
                     : "Set the circuits before the traffic begins, or keep some lit."}};
}

}  // namespace netweave::playbook
