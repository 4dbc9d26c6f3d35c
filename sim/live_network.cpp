#include "sim/live_network.hpp"

#include <span>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "engines/packet/packet_engine.hpp"
#include "engines/packet/world.hpp"
#include "sim/scenario/idle_keys.hpp"

namespace netweave {
namespace {

// Fills a column with `value` of each row's number.
auto column_adder(Columns& columns, std::size_t rows) {
  return [&columns, rows](const char* name, const auto& value) {
    std::vector<std::int64_t>& column = columns[name];
    column.reserve(rows);
    for (std::size_t row = 0; row < rows; ++row) column.push_back(value(row));
  };
}

}  // namespace

LiveNetwork::LiveNetwork(PacketEngine& engine) : engine_(engine), world_(engine.world()) {
  const std::vector<Connection>& all = world_.traffic.table().connections;
  for (ConnectionId id = 0; id < all.size(); id += all[id].qp_count) {
    if (!all[id].is_control) first_queue_pairs_.push_back(id);
  }
}

Columns LiveNetwork::links(Time now) const {
  const Fabric& fabric = world_.fabric;
  const std::span<const Link> links = fabric.topology().links();
  std::vector<LinkTotals> totals;
  totals.reserve(links.size());
  for (const Link& link : links) totals.push_back(fabric.totals(link, now));
  Columns columns;
  const auto add = column_adder(columns, links.size());
  add("src", [&](std::size_t row) { return links[row].src; });
  add("dst", [&](std::size_t row) { return links[row].dst; });
  add("rate_bps", [&](std::size_t row) { return links[row].spec.rate; });
  add("queue_bytes", [&](std::size_t row) {
    return fabric.devices()[links[row].src]->ports()[links[row].src_port].queue_bytes;
  });
  for (const auto& total : {std::pair{"tx_bytes", &LinkTotals::tx_bytes},
                            {"max_queue_bytes", &LinkTotals::max_queue_bytes},
                            {"drops", &LinkTotals::drops},
                            {"trims", &LinkTotals::trims},
                            {"ecn_marks", &LinkTotals::ecn_marks},
                            {"pauses", &LinkTotals::pauses},
                            {"paused_ps", &LinkTotals::paused}})
    add(total.first, [&](std::size_t row) { return totals[row].*total.second; });
  return columns;
}

Columns LiveNetwork::flows() const {
  const std::span<const Connection> all = world_.traffic.table().connections;
  const auto first = [&](std::size_t row) -> const Connection& {
    return all[first_queue_pairs_[row]];
  };
  Columns columns;
  const auto add = column_adder(columns, first_queue_pairs_.size());
  add("src", [&](std::size_t row) { return first(row).poster(); });
  add("dst", [&](std::size_t row) { return first(row).consumer(); });
  add("workload", [&](std::size_t row) { return first(row).workload; });
  add("delivered_bytes", [&](std::size_t row) {
    Bytes bytes = 0;
    Bytes posted = 0;
    for (const Connection& pair : all.subspan(first_queue_pairs_[row], first(row).qp_count)) {
      bytes += pair.receiver ? pair.receiver->payload_received() : pair.delivered_bytes;
      posted += pair.bytes;
    }
    const Bytes framing = first(row).framing;
    return framing > 0 ? static_cast<Bytes>(Wide{bytes} * (posted - framing) / posted) : bytes;
  });
  return columns;
}

void LiveNetwork::limit_rate(std::int64_t flow, Rate rate, Time now) {
  if (flow < 0 || flow >= std::ssize(first_queue_pairs_)) {
    throw InputError(fmt::format("there is no flow {}; the fabric has {}, counted from 0", flow,
                                 first_queue_pairs_.size()));
  }
  if (rate != 0 && rate < kSlowestRate) {
    throw InputError(fmt::format("a limit of {} is too low; the least is {}", format_rate(rate),
                                 format_rate(kSlowestRate)));
  }
  const std::span<Connection> all = world_.traffic.table().connections;
  const ConnectionId id = first_queue_pairs_[flow];
  if (all[id].is_of_tree())
    throw InputError(fmt::format("flow {} feeds a reduction tree, which sets its pace", flow));
  for (Connection& pair : all.subspan(id, all[id].qp_count)) {
    pair.rate_limit = rate / pair.qp_count;
    if (!pair.sender) continue;
    dynamic_cast<Nic&>(*world_.fabric.devices()[pair.src])
        .limit_rate(*pair.sender, pair.rate_limit, now);
    engine_.note_new_timers(std::span(&pair.src, 1));
  }
}

void LiveNetwork::change_switches(const std::optional<std::vector<std::string>>& names, Config keys,
                                  Time now) {
  const Topology& network = world_.plan.network();
  std::vector<NodeId> nodes;
  try {
    nodes = names ? switches_called(*names, network) : fabric_switches(network);
  } catch (const ValueError& error) {
    throw InputError(keys.where, error.what());
  }
  track_switch_keys(keys);
  world_.fabric.change_switches(nodes, keys, now, [&] { refuse_idle_keys(keys, "switch"); });
  engine_.note_new_timers(nodes);
}

}  // namespace netweave
