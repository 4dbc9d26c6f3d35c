#include "tools/diagnose/observations.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>

#include "core/format.hpp"
#include "core/results/link_counters.hpp"
#include "sim/result/result_source.hpp"
#include "sim/result/unknown_cells.hpp"
#include "tools/diagnose/design.hpp"

namespace netweave::playbook {
namespace {

using Column = std::vector<std::int64_t>;

constexpr std::size_t kCellsPerBlock = 1 << 20;

Column column(const hdf5::Source& table, const std::string& name) {
  return table.open(name).read<std::int64_t>();
}

std::size_t row_in(const auto& table, std::int64_t row) {
  if (row < 0 || row >= std::ssize(table)) throw std::out_of_range("no such row");
  return static_cast<std::size_t>(row);
}

void read_nodes(const hdf5::Source& table, Observations& seen) {
  const auto names = table.open("name").read<std::string>();
  const auto kinds = table.open("kind").read<std::string>();
  for (std::size_t row = 0; row < names.size(); ++row) {
    const std::string& kind = kinds.at(row);
    seen.nodes.push_back(
        {names[row], kind == "host", kind == "scale_up", kind == "switch" ? -1 : 0, {}});
  }
}

void read_ports(const hdf5::Source& table, Observations& seen) {
  const Column src = column(table, "src");
  const Column dst = column(table, "dst");
  seen.ports.resize(src.size());
  const auto add = [&](const char* name, std::int64_t SeenPort::* member, int sign = 1) {
    if (table.open(name).has_attribute(kUnknownAttribute)) return;
    const Column values = column(table, name);
    for (std::size_t row = 0; row < src.size(); ++row)
      seen.ports[row].*member += sign * values.at(row);
  };
  add("port", &SeenPort::number);
  add("rate_bps", &SeenPort::rate);
  add("delay_ps", &SeenPort::delay);
  add("tx_bytes", &SeenPort::tx_bytes);
  add("max_queue_bytes", &SeenPort::max_queue);
  add("drops_overflow", &SeenPort::discards);
  add("drops_headroom", &SeenPort::discards);
  add("drops_headroom", &SeenPort::headroom_discards);
  add("drops_watchdog", &SeenPort::watchdog_discards);
  add("trims", &SeenPort::trims);
  add("ecn_marks", &SeenPort::marks);
  add("paused_ps", &SeenPort::paused);
  // A switch knows what it discarded itself. Of the rest, the two ends know only that it was lost.
  add("drops", &SeenPort::wire_errors);
  add("link_retries", &SeenPort::wire_errors);
  for (const char* own :
       {"drops_overflow", "drops_headroom", "drops_watchdog", "drops_no_route", "drops_program"}) {
    if (!table.has(own)) continue;
    add(own, &SeenPort::own_drops);
    add(own, &SeenPort::wire_errors, -1);
  }

  // Parallel cables have the same order at both ends.
  std::map<std::pair<std::size_t, std::size_t>, std::vector<std::size_t>> between;
  for (std::size_t row = 0; row < src.size(); ++row) {
    SeenPort& port = seen.ports[row];
    port.src = row_in(seen.nodes, src[row]);
    port.dst = row_in(seen.nodes, dst.at(row));
    if (port.rate <= 0) throw std::out_of_range("no rate");
    seen.nodes[port.src].ports.push_back(row);
    between[{port.src, port.dst}].push_back(row);
  }
  for (const auto& [ends, rows] : between) {
    const std::vector<std::size_t>& back = between.at({ends.second, ends.first});
    for (std::size_t nth = 0; nth < rows.size(); ++nth)
      seen.ports[rows[nth]].reverse = back.at(nth);
  }
}

void read_circuits(const hdf5::Source& table, Observations& seen) {
  const Column link = column(table, "link");
  const Column set = column(table, "set_ps");
  const Column lit = column(table, "lit_ps");
  const Column until = column(table, "until_ps");
  const Column period = column(table, "period_ps");
  for (std::size_t row = 0; row < link.size(); ++row) {
    std::optional<SeenCircuit>& circuit = seen.ports[row_in(seen.ports, link[row])].circuit;
    if (!circuit) circuit.emplace();
    circuit->dark.push_back({set.at(row), lit.at(row)});
    if (period.at(row) <= 0 || until.at(row) == kNever) continue;
    const double share =
        static_cast<double>(until[row] - lit[row]) / static_cast<double>(period[row]);
    circuit->duty = share + (circuit->period == 0 ? 0 : circuit->duty);
    circuit->period = period[row];
  }
}

void find_tiers(Observations& seen) {
  std::vector<std::size_t> order;
  for (std::size_t node = 0; node < seen.nodes.size(); ++node) {
    if (seen.nodes[node].tier == 0) order.push_back(node);
  }
  for (std::size_t next = 0; next < order.size(); ++next) {
    const SeenNode& near = seen.nodes[order[next]];
    for (const std::size_t port : near.ports) {
      SeenNode& far = seen.nodes[seen.ports[port].dst];
      if (far.tier >= 0) continue;
      far.tier = near.tier + 1;
      order.push_back(seen.ports[port].dst);
    }
  }
}

void find_last_hops(Observations& seen) {
  for (SeenNode& node : seen.nodes) {
    if (node.is_switch()) continue;
    const SeenNode* endpoint = &node;
    for (const std::size_t port : node.ports) {
      const SeenNode& next = seen.dst(port);
      if (!next.is_switch() && !next.is_host && !next.is_scale_up) endpoint = &next;
    }
    for (const std::size_t out : endpoint->ports) {
      if (seen.dst(out).is_switch()) node.last_hops.push_back(seen.ports[out].reverse);
    }
  }
}

void span(SeenWorkload& workload, Time start, Time end) {
  if (start != kNever && (workload.start == kNever || start < workload.start))
    workload.start = start;
  workload.end = std::max(workload.end, end);
  workload.is_finished &= end != kNever;
}

void read_flows(const hdf5::Source& table, const Column& server, Observations& seen) {
  const Column src = column(table, "src");
  const Column dst = column(table, "dst");
  const Column owner = column(table, "workload");
  const Column bytes = column(table, "bytes");
  const Column start = column(table, "start_ps");
  const Column end = column(table, "delivered_ps");
  const Column ideal = column(table, "ideal_ps");
  for (std::size_t row = 0; row < src.size(); ++row) {
    SeenWorkload& workload = seen.workloads.at(owner.at(row));
    workload.bytes += bytes.at(row);
    if (bytes[row] == 0) continue;
    span(workload, start.at(row), end.at(row));
    if (start[row] == kNever) continue;
    const std::size_t from = row_in(seen.nodes, src[row]);
    if (ideal.at(row) == kNever) {
      seen.has_connections = true;
      seen.nodes[from].jobs.insert(owner[row]);
    }
    const std::size_t to = row_in(seen.nodes, dst.at(row));
    if (server.at(from) >= 0 && server[from] == server.at(to)) continue;
    seen.flows.push_back({from, to, bytes[row], start[row],
                          end[row] == kNever ? seen.duration : end[row], end[row] != kNever,
                          ideal.at(row) == kNever});
  }
}

void read_spans(const hdf5::Source& table, Observations& seen) {
  const Column owner = column(table, "workload");
  const Column start = column(table, "start_ps");
  const Column end = column(table, "finish_ps");
  for (std::size_t row = 0; row < owner.size(); ++row) {
    span(seen.workloads.at(owner[row]), start.at(row), end.at(row));
  }
}

void read_calls(const hdf5::Source& table, Observations& seen) {
  const Column owner = column(table, "workload");
  const Column ranks = column(table, "ranks");
  const Column bytes = column(table, "bytes");
  // Text takes far more memory than the file does, so it is read in parts.
  constexpr std::size_t kRowsAtOnce = 32'768;
  for (std::size_t row = 0; row < owner.size();) {
    const std::size_t first = row;
    const auto op = table.open("op").read<std::string>(first, kRowsAtOnce);
    for (; row < std::min(first + kRowsAtOnce, owner.size()); ++row) {
      seen.workloads.at(owner[row]).collective_bytes[op.at(row - first)] +=
          static_cast<double>(ranks.at(row)) * static_cast<double>(bytes.at(row));
    }
    seen.reduces_in_switches |= std::ranges::any_of(
        table.open("algorithm").read<std::string>(first, kRowsAtOnce),
        [](const std::string& name) { return name == "sharp" || name == "nvls"; });
  }
}

void read_rank_steps(const hdf5::Source& table, Observations& seen) {
  const Column owner = column(table, "workload");
  const Column host = column(table, "host");
  const Column step = column(table, "step");
  const Column compute = column(table, "compute_ps");
  for (std::size_t row = 0; row < owner.size(); ++row) {
    seen.workloads.at(owner[row])
        .rank_steps.push_back({row_in(seen.nodes, host.at(row)), step.at(row), compute.at(row)});
  }
}

// A switch logs its pauses and its watchdog, but not the start of a fault.
void read_pauses(const hdf5::Source& table, Observations& seen) {
  const Column time = column(table, "time_ps");
  const Column kind = column(table, "kind");
  const Column link = column(table, "link");
  const Column traffic_class = column(table, "traffic_class");
  std::map<std::pair<std::int64_t, std::int64_t>, std::size_t> open;
  for (std::size_t row = 0; row < time.size(); ++row) {
    const auto is = [&](LinkEventKind wanted) { return kind.at(row) == static_cast<int>(wanted); };
    const std::pair queue(link.at(row), traffic_class.at(row));
    if (is(LinkEventKind::pause)) {
      open[queue] = seen.pauses.size();
      seen.pauses.push_back({row_in(seen.ports, link[row]), time[row], seen.duration});
    } else if (is(LinkEventKind::resume)) {
      seen.pauses[open.at(queue)].until = time[row];
    } else if (is(LinkEventKind::watchdog_trip)) {
      seen.watchdog_trips.push_back(time[row]);
    }
  }
}

void stream(const hdf5::Source& telemetry, std::size_t ports, const Observations::Visit& visit) {
  const Column start = column(telemetry, "start_ps");
  const Column end = column(telemetry, "time_ps");
  const std::size_t block = (kCellsPerBlock / (ports + 1)) + 1;
  for (std::size_t first = 0; first < start.size(); first += block) {
    const std::size_t rows = std::min(block, start.size() - first);
    const auto read = [&](const char* name) {
      const hdf5::Source dataset = telemetry.open(name);
      if (dataset.has_attribute(kUnknownAttribute)) return Column(rows * ports);
      Column cells = dataset.read<std::int64_t>(first, rows);
      if (cells.size() != rows * ports) throw std::out_of_range("not a cell for each link");
      return cells;
    };
    const Column tx_bytes = read("tx_bytes");
    const Column max_queue = read("max_queue_bytes");
    const Column drops = read("drops");
    const Column paused = read("paused_ps");
    for (std::size_t row = 0; row < rows; ++row) {
      const std::size_t at = row * ports;
      if (end.at(first + row) <= start[first + row]) continue;
      visit({start[first + row], end[first + row], tx_bytes.data() + at, max_queue.data() + at,
             drops.data() + at, paused.data() + at});
    }
  }
}

}  // namespace

std::string Observations::name_of(std::size_t port) const {
  return fmt::format("{} -> {} (port {})", src(port).name, dst(port).name, ports[port].number);
}

Observations observe(const std::string& path) {
  const hdf5::Source result = open_result(path);
  Observations seen;
  seen.duration = result.integer_attribute("sim_time_ps");
  seen.has_packets = !is_of_flows(result);
  seen.design = read_design(result);
  read_nodes(result.open("nodes"), seen);
  read_ports(result.open("links"), seen);
  if (result.has("circuits")) read_circuits(result.open("circuits"), seen);
  find_tiers(seen);
  find_last_hops(seen);
  for (std::string& name : result.open("workloads").open("name").read<std::string>()) {
    seen.workloads.emplace_back().name = std::move(name);
  }
  seen.design.pipeline_stages.resize(seen.workloads.size());
  const Column server = column(result.open("nodes"), "server");
  seen.has_servers = std::ranges::any_of(server, [](std::int64_t row) { return row >= 0; });
  read_flows(result.open("flows"), server, seen);
  read_spans(result.open("collectives"), seen);
  read_calls(result.open("collectives"), seen);
  read_spans(result.open("steps"), seen);
  for (const std::int64_t owner : column(result.open("steps"), "workload")) {
    ++seen.workloads.at(owner).steps;
  }
  if (result.has("ranks")) read_rank_steps(result.open("ranks"), seen);
  if (seen.has_packets) read_pauses(result.open("events"), seen);

  const auto telemetry = std::make_shared<const hdf5::Source>(result.open("telemetry"));
  seen.has_telemetry = telemetry->open("time_ps").shape().at(0) > 0;
  seen.for_each_interval = [telemetry,
                            ports = seen.ports.size()](const Observations::Visit& visit) {
    stream(*telemetry, ports, visit);
  };
  return seen;
}

}  // namespace netweave::playbook
