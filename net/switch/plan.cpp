#include "net/switch/plan.hpp"

#include <algorithm>
#include <map>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "net/circuits/circuit_table.hpp"

namespace netweave {
namespace {

Bytes in_cells(Bytes bytes, Bytes cell) { return divide_up(bytes, cell) * cell; }

// The most buffer that one byte on the wire can take.
double cell_waste(Bytes cell, const TrafficFacts& traffic) {
  const Bytes smallest = std::max<Bytes>(1, traffic.smallest_packet);
  const auto waste = [cell](Bytes size) {
    return static_cast<double>(in_cells(size, cell)) / static_cast<double>(size);
  };
  return std::max(waste(smallest),
                  waste(std::min(in_cells(smallest, cell) + 1, traffic.largest_packet)));
}

void budget_pfc(PortBudget& budget, const SwitchModel& model, const PortShape& shape,
                const TrafficFacts& traffic) {
  const FlowControl& pfc = model.flow_control;
  const Settings settings = model.settings.section("flow_control");
  const auto sized = [&](std::string_view key, const std::optional<Depth>& given, Bytes derived) {
    const Bytes bytes = given ? traffic.depth(*given, shape.rate) : derived;
    settings.note(key, fmt::format("{} at {}", format_size(bytes), format_rate(shape.rate)));
    return bytes;
  };
  const Bytes packet = in_cells(traffic.largest_packet, model.cell);
  // Each replay holds a pause frame up for a round trip and a packet; two are allowed for.
  const Time replays =
      std::min(model.link_retries, 2) * (shape.loop + time_for(traffic.largest_packet, shape.rate));
  const Bytes needed = std::llround(
      static_cast<double>(pfc.headroom_needed(shape.rate, shape.loop + replays, traffic)) *
      cell_waste(model.cell, traffic));
  if (!pfc.response) {
    settings.note("response", fmt::format("{} at {}", format_time(pfc.response_time(shape.rate)),
                                          format_rate(shape.rate)));
  }
  budget.headroom = sized("headroom", pfc.headroom, needed);
  budget.reserve = sized("reserve", pfc.reserve, 4 * packet);
  budget.xon_offset = sized("xon_offset", pfc.xon_offset, 3 * packet);
  if (budget.headroom < needed) {
    settings.warn("headroom",
                  fmt::format("{} is too small for a {} link with a round trip of {}: "
                              "up to {} can arrive after a pause, so packets may be lost",
                              format_size(budget.headroom), format_rate(shape.rate),
                              format_time(shape.loop), format_size(needed)));
  }
  if (pfc.pause_time(shape.rate) / 2 < time_for(traffic.largest_packet, shape.rate)) {
    settings.warn("quanta",
                  "a pause can run out while its refresh waits behind one packet, so "
                  "packets may be lost; raise it or lower transport.mtu");
  }
}

// With credits, that of two senders into one port, which is the mildest congestion.
Bytes deepest_queue(const SwitchModel& model, const PortBudget& budget) {
  if (model.flow_control.kind == FlowControl::Kind::credit) return 2 * budget.reserve;
  const bool has_limit = model.flow_control.kind != FlowControl::Kind::pfc && budget.limit != 0;
  return has_limit ? budget.limit : kForever;
}

PortBudget budget_for(const SwitchModel& model, const PortShape& shape,
                      const TrafficFacts& traffic) {
  PortBudget budget;
  if (model.threshold.limit) {
    budget.limit = std::max<Bytes>(1, traffic.depth(*model.threshold.limit, shape.rate));
    model.settings.section("threshold")
        .note("limit", fmt::format("{} at {}", format_size(budget.limit), format_rate(shape.rate)));
  }
  const double speed_up = static_cast<double>(shape.rate) / static_cast<double>(traffic.host_rate);
  budget.lossless_alpha = model.threshold.alpha.value_or(std::clamp(speed_up / 8, 0.125, 1.0));
  budget.lossy_alpha = model.threshold.alpha.value_or(1);
  if (model.flow_control.kind == FlowControl::Kind::pfc) budget_pfc(budget, model, shape, traffic);
  if (model.flow_control.kind == FlowControl::Kind::credit) {
    budget.reserve = model.flow_control.credits_for(shape.rate, shape.loop, traffic);
  }
  if (model.settings.has("ecn") && model.settings.section("ecn").kind() == "red") {
    budget.ecn =
        read_ecn(model.settings.section("ecn"), shape, traffic, deepest_queue(model, budget));
  }
  return budget;
}

bool is_idle(const std::vector<PortShape>& shapes) {
  return std::ranges::none_of(shapes, &PortShape::has_traffic);
}

// The buffer of a chip that has these ports, in proportion to a real one's: by default Spectrum-4's
// 160 MB for 128 ports of 400 Gb/s. A chip with faster ports has fewer of them, but at least 32.
Bytes chip_buffer(const std::optional<Chip>& chip, Rate fastest_port, Wide all_ports) {
  Wide real_capacity = 51'200 * kGbps;
  Bytes real_buffer = 160'000'000;
  if (chip && chip->buffer) {
    real_capacity = chip->capacity;
    real_buffer = *chip->buffer;
  }
  const Wide capacity = std::max(
      {std::min(Wide{fastest_port} * 128, real_capacity), Wide{fastest_port} * 32, all_ports});
  return static_cast<Bytes>(real_buffer * capacity / real_capacity);
}

// The buffer that the scenario or a chip of a fixed size gives.
std::optional<Bytes> fixed_buffer(const SwitchModel& model, const std::vector<PortShape>& shapes) {
  if (model.settings.has("buffer")) return model.settings.size("buffer");
  const std::optional<Chip>& chip = model.chip;
  if (!chip || chip->has_any_size || !chip->buffer) return std::nullopt;
  // Circuits that share a transceiver are ports of their own here, but need no larger chip.
  if (model.network.circuits() != nullptr) return chip->buffer;
  Wide used = 0;
  for (const PortShape& shape : shapes) used += chip->port_for(shape.rate);
  return std::llround(static_cast<double>(*chip->buffer) * chip->size_for(used));
}

Bytes default_buffer(const SwitchModel& model, const std::vector<PortShape>& shapes,
                     const std::vector<PortBudget>& budgets, const TrafficFacts& traffic,
                     ClassMask lanes, Bytes set_aside) {
  // Twice the usual kmax, since one queue can take half of a buffer.
  constexpr Time kDeepQueue = 256 * kMicrosecond;
  // Only a detour can reach a switch without traffic, and it may come by any port.
  const bool takes_all_ports = is_idle(shapes);
  const CircuitTable* circuits = model.network.circuits();
  const Time for_circuits = circuits != nullptr ? circuits->longest_waits() : 0;
  Rate fastest = 0;
  Wide total = 0;
  std::int64_t ports = 0;
  Bytes for_long_links = 0;
  Bytes needed = set_aside;
  for (std::size_t port = 0; port < shapes.size(); ++port) {
    const PortShape& shape = shapes[port];
    if (!shape.has_traffic() && !takes_all_ports) continue;
    fastest = std::max(fastest, shape.rate);
    total += shape.rate;
    ++ports;
    needed += budgets[port].limit * (std::popcount(lanes) + 1);
    if (!shape.has_traffic()) continue;
    for_long_links =
        std::max(for_long_links,
                 bytes_in(scaled_to_round_trip(kDeepQueue, shape.loop + for_circuits) - kDeepQueue,
                          shape.rate));
  }
  return std::max({chip_buffer(model.chip, fastest, total) + for_long_links,
                   8 * traffic.largest_packet * std::max<std::int64_t>(32, ports), needed,
                   2 * set_aside});
}

// The most that `queues` equally loaded queues can each hold.
Bytes steady_share(const PortBudget& budget, double alpha, Bytes shared, double queues) {
  if (budget.limit != 0) return budget.limit;
  return std::llround(static_cast<double>(shared) * alpha / (1 + (alpha * queues)));
}

}  // namespace

SwitchPlan::SwitchPlan(const SwitchModel& model, const std::vector<PortShape>& shapes,
                       const TrafficFacts& traffic)
    : lanes(model, traffic) {
  const Settings& settings = model.settings;
  marks_at_enqueue = settings.has("ecn") && settings.section("ecn").text("at") == "enqueue";
  const int lossless = std::popcount<ClassMask>(traffic.classes & model.flow_control.lossless);
  const bool uses_credit = model.flow_control.kind == FlowControl::Kind::credit;

  std::map<PortShape, PortBudget> known;
  Bytes set_aside = 0;
  // An automatic buffer is that of a switch with only the ports that have traffic.
  const std::optional<Bytes> fixed = fixed_buffer(model, shapes);
  const bool counts_idle_ports = fixed || (uses_credit && is_idle(shapes));
  for (const PortShape& shape : shapes) {
    if (!known.contains(shape))
      known[shape] = budget_for(model, shape, traffic.at_port(shape.round_trip));
    ports.push_back(known[shape]);
    if (!shape.has_traffic() && !counts_idle_ports) continue;
    set_aside += (lossless + (shape.leads_to_host ? 0 : std::popcount(lanes.borrowed()))) *
                 (ports.back().reserve + ports.back().headroom);
  }
  const Bytes automatic = uses_credit
                              ? set_aside
                              : default_buffer(model, shapes, ports, traffic,
                                               traffic.classes | lanes.borrowed(), set_aside);
  const Bytes buffer = settings.size_or("buffer", fixed.value_or(automatic));
  shared = std::max<Bytes>(0, buffer - set_aside);

  if (buffer < set_aside) {
    const std::string shortfall =
        fmt::format("{} is below the {} that {} ports set aside for {} lossless classes{}",
                    format_size(buffer), format_size(set_aside), shapes.size(), lossless,
                    lanes.borrowed() != 0 ? " and their virtual channels" : "");
    if (uses_credit) settings.fail("buffer", shortfall + "; raise it or lower the credits");
    settings.warn("buffer",
                  shortfall + "; reserves and headroom shrink to fit, so packets may be lost");
    for (PortBudget& budget : ports) {
      budget.reserve = static_cast<Bytes>(Wide{budget.reserve} * buffer / set_aside);
      budget.headroom = static_cast<Bytes>(Wide{budget.headroom} * buffer / set_aside);
    }
  }

  for (const auto& [shape, budget] : known) {
    if (!shape.has_traffic()) continue;
    const Bytes deepest =
        lossless > 0 ? (uses_credit ? set_aside : buffer)
                     : std::min(shared, steady_share(budget, budget.lossy_alpha, shared, 1));
    longest_waits.emplace_back(shape, time_for(deepest, shape.rate));
    // Two senders into one port is the mildest congestion, and the one that pauses soonest.
    const Bytes at_pause =
        2 * (budget.reserve + steady_share(budget, budget.lossless_alpha, shared, 2));
    if (lossless > 0 && !uses_credit && budget.ecn.kmin != kForever &&
        at_pause <= budget.ecn.kmin) {
      settings.warn("ecn", fmt::format("PFC can fire before ECN: two senders into a {} port are "
                                       "paused at a queue of {}, and marking starts at {}",
                                       format_rate(shape.rate), format_size(at_pause),
                                       format_size(budget.ecn.kmin)));
    }
  }
}

}  // namespace netweave
