#include "engines/packet/probes.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "core/format.hpp"

namespace netweave {

Probes::Probes(const Settings& scenario, ConnectionTable& table, const Fabric& fabric)
    : table_(table), ranks_(fabric.split().ranks()) {
  if (!scenario.has("probes")) return;
  const Settings settings = scenario.section("probes");
  table.probe_interval = settings.time("interval");
  std::vector<ConnectionId> by_row;
  for (ConnectionId id = 0; id < table.connections.size(); id += table.connections[id].qp_count) {
    if (!table.connections[id].is_control) by_row.push_back(id);
  }
  std::vector<std::int64_t> rows(by_row.size());
  std::iota(rows.begin(), rows.end(), 0);
  if (settings.has("flows")) rows = settings.integers("flows");

  std::set<HostId> sources;
  for (const std::int64_t row : rows) {
    if (row >= std::ssize(by_row)) {
      settings.fail("flows", fmt::format("there is no flow {}; the scenario has {}, counted from 0",
                                         row, by_row.size()));
    }
    Connection& connection = table.connections[by_row[row]];
    connection.is_probed = true;
    row_of_[by_row[row]] = static_cast<std::uint32_t>(row);
    if (fabric.split().is_here(connection.src)) sources.insert(connection.src);
  }
  for (const HostId host : sources) nics_.push_back(&dynamic_cast<Nic&>(*fabric.devices()[host]));
}

void Probes::stream(RunObserver& observer) {
  if (row_of_.empty()) return;
  batch_.clear();
  for (Nic* nic : nics_) {
    batch_.insert(batch_.end(), nic->probe_samples().begin(), nic->probe_samples().end());
    nic->probe_samples().clear();
  }
  ranks_.gather(batch_);
  if (batch_.empty()) return;
  std::ranges::stable_sort(batch_, {}, [this](const ProbeSample& sample) {
    return std::pair(sample.time, table_.connections[sample.flow].src);
  });
  for (ProbeSample& sample : batch_) sample.flow = row_of_.at(sample.flow);
  observer.on_probes(batch_);
}

}  // namespace netweave
