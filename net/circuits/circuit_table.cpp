#include "net/circuits/circuit_table.hpp"

#include "net/circuits/circuit_rows.hpp"

#include <algorithm>
#include <cmath>

namespace netweave {

const CircuitCable* CircuitTable::find(NodeId node, PortId port) const {
  if (node >= cables_at.size() || cables_at[node].empty()) return nullptr;
  const CircuitCable& first = cables[cables_at[node].front()];
  const PortId first_port = first.one.node == node ? first.one.port : first.other.port;
  return port < first_port ? nullptr : &cables[cables_at[node][port - first_port]];
}

CircuitCable::Span CircuitTable::span_after(const CircuitCable& cable, Time time) const {
  using Span = CircuitCable::Span;
  if (period == 0 || cable.spans.back().until == kForever) {
    const auto span = std::ranges::upper_bound(cable.spans, time, {}, &Span::until);
    return span == cable.spans.end() ? Span{} : *span;
  }
  // The last span of the period before may reach into this one.
  for (Time start = ((time / period) - 1) * period;; start += period) {
    const auto span = std::ranges::upper_bound(cable.spans, time - start, {}, &Span::until);
    if (span != cable.spans.end())
      return {start + span->set, start + span->lit, start + span->until};
  }
}

double CircuitTable::duty(const CircuitCable& cable) const {
  if (period == 0 || cable.spans.back().until == kForever) return 1;
  Time usable = 0;
  for (const CircuitCable::Span& span : cable.spans) usable += span.until - span.lit - link.delay;
  return static_cast<double>(usable) / static_cast<double>(period);
}

double CircuitTable::mean_wait(const Link& circuit) const {
  const double closed = 1 - duty(*find(circuit));
  return closed * closed * static_cast<double>(period) / 2;
}

std::vector<CircuitRow> circuit_rows(const Topology& topology) {
  std::vector<CircuitRow> rows;
  const CircuitTable* table = topology.circuits();
  for (LinkId id = 0; table != nullptr && id < topology.links().size(); ++id) {
    const Link& link = topology.links()[id];
    const CircuitCable* cable = table->find(link);
    if (cable == nullptr) continue;
    const CircuitCable::End& end = cable->one.node == link.src ? cable->one : cable->other;
    for (const auto& [set, lit, until] : cable->spans)
      rows.push_back(
          {id, end.optical_port, set, lit, until == kForever ? kNever : until, table->period});
  }
  return rows;
}

bool is_circuit(const Topology& topology, const Link& link) {
  return topology.circuits() != nullptr && topology.circuits()->find(link) != nullptr;
}

std::vector<Rate> physical_ports(const Topology& topology, NodeId node) {
  std::vector<Rate> rates;
  for (const Link& link : topology.links_from(node)) {
    if (!is_circuit(topology, link)) rates.push_back(link.spec.rate);
  }
  const CircuitTable* table = topology.circuits();
  if (table != nullptr && node < table->optical_ports.size())
    rates.insert(rates.end(), table->optical_ports[node], table->link.rate);
  return rates;
}

Topology as_first_set(const Topology& topology) {
  const CircuitTable& table = *topology.circuits();
  std::vector<Cable> cables;
  for (const Link& link : topology.links()) {
    const CircuitCable* circuit = table.find(link);
    if (link.src > link.dst ||
        (circuit != nullptr && table.period == 0 && circuit->spans.front().set > 0))
      continue;
    Rate& rate = cables.emplace_back(link.src, link.dst, link.spec).spec.rate;
    if (circuit != nullptr) rate = std::llround(static_cast<double>(rate) * table.duty(*circuit));
  }
  return {{topology.nodes().begin(), topology.nodes().end()}, cables};
}

}  // namespace netweave
