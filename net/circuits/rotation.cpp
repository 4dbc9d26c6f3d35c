#include "core/format.hpp"
#include "core/quantity.hpp"
#include "net/circuits/apportionment.hpp"

// Mellette et al., "RotorNet", SIGCOMM 2017, and "Expanding across time to deliver bandwidth
// efficiency and low latency" (Opera), NSDI 2020. The dark time is that of Opera's simulator.
namespace netweave {
namespace {

// One round of a round-robin tournament, by the circle method. Of an odd number, one block rests.
void add_matching(std::uint32_t blocks, std::uint32_t round, std::uint32_t port,
                  std::vector<Circuit>& circuits) {
  const std::uint32_t circle = blocks - 1 + (blocks % 2);
  if (round >= circle) return;
  if (circle < blocks) circuits.push_back({round, circle, port});
  for (std::uint32_t step = 1; 2 * step < circle; ++step)
    circuits.push_back({(round + step) % circle, (round + circle - step) % circle, port});
}

CircuitSchedule make_rotation(const Settings& settings, const CircuitSite& site) {
  refuse_torus(settings, site);
  const Time slot = settings.time("slot");
  const std::uint32_t matchings = site.blocks - 1 + (site.blocks % 2);
  const auto slots = static_cast<std::uint32_t>(divide_up(matchings, site.ports));
  if (slots <= 1) {
    for (const char* key : {"slot", "staggered"})
      settings.ignore(key, "each block has a port for every other");
    Apportionment ports(site.blocks, site.ports);
    ports.fill_evenly();
    return {{{0, ports.circuits()}}};
  }
  const std::uint32_t steps = settings.flag("staggered") ? site.ports : 1;
  CircuitSchedule schedule{.period = slots * slot};
  for (std::uint32_t step = 0; step < slots * steps; ++step) {
    CircuitSetting& setting = schedule.settings.emplace_back(step * slot / steps);
    for (std::uint32_t port = 0; port < site.ports; ++port) {
      const std::uint32_t turn = (step + (slots * steps) - (port % steps)) / steps % slots;
      add_matching(site.blocks, (turn * site.ports) + port, port, setting.circuits);
    }
  }
  settings.note("cycle", fmt::format("{} slots, {}", slots, format_time(schedule.period)));
  return schedule;
}

const Registration<CircuitsMaker> rotating_circuits{
    {.category = "circuits",
     .kind = "rotation",
     .help = "Whatever the traffic, each port steps through its share of the matchings, so that "
             "each two blocks are joined once in a cycle, as in RotorNet.",
     .parameters = {{"slot", Type::time, "100us", "How long a matching lasts, with its dark time",
                     "10ns..1s"},
                    {"staggered", Type::flag, "false",
                     "The ports change one after another, as in Opera"}},
     .fallbacks = {{"dark", "10us"}}},
    make_rotation};

}  // namespace
}  // namespace netweave
