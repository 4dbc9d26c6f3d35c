#pragma once

#include <string_view>

#include "sim/summary/summary.hpp"

// The summary's figures that only packets can give, and that a flow run therefore lacks.
namespace netweave {

// Makes null the figures that the run's engine did not measure.
void null_unknown_figures(const Results& results, Summary& summary);

// Whether the figure is null because the run was on the flow engine.
bool lacks_packets_for(const Summary& summary, std::string_view key);

// Says why such a figure is null, as the end of a message.
inline constexpr std::string_view kNeedsPackets =
    "only packets can give it, so run with engine: packet and without reuse";

}  // namespace netweave
