#include "engines/flow/injections.hpp"

#include <algorithm>
#include <utility>

namespace netweave {

void Injections::Nic::advance(Time now) {
  double bytes = rate * static_cast<double>(now - std::exchange(at, now));
  for (; !endings.empty(); endings.erase(endings.begin())) {
    const auto [last_turn, count] = *endings.begin();
    const double needed = (last_turn - turn) * static_cast<double>(queue_pairs);
    if (needed > bytes) {
      turn += bytes / static_cast<double>(queue_pairs);
      return;
    }
    bytes -= needed;
    turn = last_turn;
    queue_pairs -= count;
  }
}

std::optional<Injections::Ticket> Injections::add(const Transfer& message, Time now) {
  const Footprint& footprint = message.footprint;
  if (footprint.voqs.empty()) return std::nullopt;
  const ConnectionTable& table = fabric_.world().traffic.table();
  const Connection& connection = table.connections[message.payloads.front().connection];
  const TransportProfile& profile = table.profile_of(connection);
  if (profile.settings.section("cc").kind() != "none" || profile.recovery.window != kForever)
    return std::nullopt;
  const auto is_own = [&](const Load& load) {
    return fabric_.world().plan.topology().links()[fabric_.pool_of(load)].src == connection.src;
  };
  if (std::ranges::count_if(footprint.loads, is_own) != 1) return std::nullopt;
  const Load& load = *std::ranges::find_if(footprint.loads, is_own);

  Nic& nic = nics_[load.resource];
  nic.advance(now);
  nic.rate = fabric_.pool(fabric_.pool_of(load)).capacity;
  nic.queue_pairs += connection.qp_count;
  const double last_turn = nic.turn + (static_cast<double>(load.amount) / connection.qp_count);
  nic.endings.emplace(last_turn, connection.qp_count);
  return Ticket{load.resource, last_turn};
}

double Injections::time_left(const Ticket& ticket, Time now) {
  Nic& nic = nics_.at(ticket.nic);
  nic.advance(now);
  if (nic.turn >= ticket.last_turn) return 0;
  double bytes = 0;
  for (const auto& [last_turn, count] : nic.endings)
    bytes += (std::min(last_turn, ticket.last_turn) - nic.turn) * static_cast<double>(count);
  return bytes / nic.rate;
}

}  // namespace netweave
