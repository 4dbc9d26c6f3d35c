#include "engines/packet/measures/port_settings.hpp"

#include <algorithm>

#include "engines/packet/measures/link_rows.hpp"
#include "engines/packet/measures/row_stream.hpp"

namespace netweave {

PortSettings::Values PortSettings::Values::of(const SwitchPlan& plan, PortId port) {
  const auto if_set = [](Bytes bytes) { return bytes == kForever ? kNever : bytes; };
  const PortBudget& budget = plan.ports[port];
  return {plan.shared,
          budget.limit == 0 ? kNever : budget.limit,
          budget.lossy_alpha,
          budget.lossless_alpha,
          if_set(budget.ecn.kmin),
          if_set(budget.ecn.kmax),
          budget.ecn.pmax};
}

PortSettings::PortSettings(Fabric& fabric) : fabric_(fabric) {
  fabric.watch_changes(
      [this](const Switch& node, const SwitchPlan& plan, Time now) { note(node, plan, now); });
}

void PortSettings::note(const Switch& node, const SwitchPlan& plan, Time now) {
  for (std::size_t index = 0; index < plan.ports.size(); ++index) {
    const auto port = static_cast<PortId>(index);
    const LinkId link = node.detail(port).spec.link;
    Values& latest =
        latest_.try_emplace(link, Values::of(fabric_.plan_of(node.id()), port)).first->second;
    if (const Values values = Values::of(plan, port); values != latest)
      changes_.push_back({link, now, latest = values});
  }
}

void PortSettings::report(const std::deque<QueueMonitor>& monitors, Time end,
                          RunObserver& observer) const {
  const auto table = [&](const char* name, const auto& last_column) {
    return RowStream(
        observer,
        {name,
         "row",
         {RowStream::whole("link", "1", "row of /links, whose src is a switch"),
          RowStream::whole("shared_bytes", "bytes", "buffer that the switch's queues share"),
          RowStream::whole("limit_bytes", "bytes", "static threshold; -1 for a dynamic one"),
          RowStream::real("lossy_alpha", "1", "dynamic threshold of lossy classes"),
          RowStream::real("lossless_alpha", "1", "dynamic threshold of lossless classes"),
          RowStream::whole("ecn_kmin_bytes", "bytes", "depth at which marking starts; -1 for none"),
          RowStream::whole("ecn_kmax_bytes", "bytes",
                           "depth above which all are marked; -1 for none"),
          RowStream::real("ecn_pmax", "1", "probability of a mark at that depth"), last_column}});
  };
  const auto add = [](RowStream& rows, LinkId link, const Values& values, auto last) {
    rows.add(link, values.shared, values.limit, values.lossy_alpha, values.lossless_alpha,
             values.kmin, values.kmax, values.pmax, last);
  };

  RowStream ports =
      table("ports", RowStream::real("mean_queue_bytes", "bytes", "mean depth over the run"));
  struct Row {
    LinkId link;
    Values values;
    double mean_queue_bytes;
  };
  const Ranks& ranks = fabric_.split().ranks();
  LinkRows<Row> all(
      ranks, [&](const Row& row) { add(ports, row.link, row.values, row.mean_queue_bytes); });
  for (const QueueMonitor& monitor : monitors) {
    const SwitchPlan& plan = fabric_.plan_of(monitor.node().id());
    for (std::size_t index = 0; index < plan.ports.size(); ++index) {
      const auto port = static_cast<PortId>(index);
      all.add({monitor.node().detail(port).spec.link, Values::of(plan, port),
               monitor.byte_picoseconds(port) / static_cast<double>(std::max<Time>(end, 1))});
    }
  }
  all.finish();
  ports.flush();

  RowStream changes =
      table("port_changes", RowStream::whole("time_ps", "ps", "from when the values hold"));
  std::vector<Change> made = changes_;
  ranks.gather(made);
  std::ranges::stable_sort(made, {},
                           [](const Change& each) { return std::pair(each.time, each.link); });
  for (const auto& [link, time, values] : made) add(changes, link, values, time);
  changes.flush();
}

}  // namespace netweave
