#include "sim/result/result_tables.hpp"

#include <limits>
#include <ranges>

#include "core/format.hpp"
#include "core/io/file_hash.hpp"
#include "sim/result/path_table.hpp"
#include "sim/summary/job_summary.hpp"

namespace netweave {
namespace {

constexpr auto kFlowStatusNames =
    std::to_array<std::string_view>({"finished", "unfinished", "failed"});

void write_nodes(Table table, std::span<const NodeRow> rows) {
  table.add_rows(rows.size());
  table.add_column({"name", "1", "name of the node"}, rows, &NodeRow::name);
  table.add_column({"kind", "1", "host, switch, nic or scale_up"}, rows, &NodeRow::kind);
  table.add_column({"server", "1", "the server that it is in, or -1"}, rows, &NodeRow::server);
}

void write_counters(Table table, const Results& results) {
  table.add_rows(results.nodes.size());
  for (const auto& counter : results.outputs.counters) {
    table.add_measured(label_of(counter.output), counter.by_node, std::identity{},
                       results.engine.is_flow,
                       [&](std::int64_t) { return results.engine.has_zoom; });
  }
}

void write_links(Table table, std::span<const LinkRow> rows, bool is_flow) {
  const auto add_total = [&](const Label& label, auto get) {
    table.add_measured(
        label, rows, [get](const LinkRow& row) { return std::invoke(get, row.totals); }, is_flow,
        &LinkRow::has_packets);
  };
  table.add_rows(rows.size());
  table.add_column({"src", "1", "sending node, a row of /nodes"}, rows, &LinkRow::src);
  table.add_column({"dst", "1", "receiving node, a row of /nodes"}, rows, &LinkRow::dst);
  table.add_column({"port", "1", "port at the sending node"}, rows, &LinkRow::port);
  table.add_column({"rate_bps", "bit/s", "line rate"}, rows, &LinkRow::rate);
  table.add_column({"delay_ps", "ps", "propagation delay"}, rows, &LinkRow::delay);
  table.add_column({"tx_bytes", "bytes", "wire bytes sent"}, rows,
                   [](const LinkRow& row) { return row.totals.tx_bytes; });
  add_total({"drops", "1", "packets dropped"}, &LinkTotals::drops);
  add_total({"trims", "1", "packets trimmed"}, &LinkTotals::trims);
  add_total({"link_retries", "1", "frames replayed by the link"}, &LinkTotals::link_retries);
  add_total({"ecn_marks", "1", "packets marked"}, &LinkTotals::ecn_marks);
  add_total({"pauses", "1", "times that the sender was paused"}, &LinkTotals::pauses);
  add_total({"paused_ps", "ps", "time for which the sender was paused"}, &LinkTotals::paused);
  add_total({"max_queue_bytes", "bytes", "longest queue"}, &LinkTotals::max_queue_bytes);
  add_total({"peak_xoff_use", "1", "highest share of its pause threshold used at the far switch"},
            &LinkTotals::peak_xoff_use);
  for (std::size_t cause = 0; cause < kDropCauseNames.size(); ++cause) {
    add_total(
        {fmt::format("drops_{}", kDropCauseNames[cause]), "1", std::string(kDropCauseHelp[cause])},
        [cause](const LinkTotals& totals) { return totals.drops_by_cause[cause]; });
  }
  table.add_column(
      {"scale_up", "1", "1 for a link of a server's scale-up switch, 0 for the fabric"}, rows,
      &LinkRow::is_scale_up);
}

void write_circuits(Table table, std::span<const CircuitRow> rows) {
  table.add_rows(rows.size());
  table.add_column({"link", "1", "row of /links"}, rows, &CircuitRow::link);
  table.add_column({"optical_port", "1", "optical port at the sending node"}, rows,
                   &CircuitRow::optical_port);
  table.add_column({"set_ps", "ps", "when the circuit is set"}, rows, &CircuitRow::set);
  table.add_column({"lit_ps", "ps", "when its dark time ends"}, rows, &CircuitRow::lit);
  table.add_column({"until_ps", "ps", "when it is taken away; -1 for never"}, rows,
                   &CircuitRow::until);
  table.add_column({"period_ps", "ps", "after which these times repeat; 0 if they do not"}, rows,
                   &CircuitRow::period);
}

void write_link_classes(Table table, std::span<const ClassCounters> rows) {
  table.add_rows(rows.size());
  table.add_column({"link", "1", "row of /links"}, rows, &ClassCounters::link);
  table.add_column({"traffic_class", "1", "traffic class"}, rows, &ClassCounters::traffic_class);
  table.add_column({"tx_bytes", "bytes", "wire bytes sent"}, rows, &ClassCounters::tx_bytes);
  table.add_column({"tx_packets", "1", "packets sent"}, rows, &ClassCounters::tx_packets);
  table.add_column({"drops", "1", "packets dropped"}, rows, &ClassCounters::drops);
  table.add_column({"trims", "1", "packets trimmed"}, rows, &ClassCounters::trims);
  table.add_column({"ecn_marks", "1", "packets marked"}, rows, &ClassCounters::ecn_marks);
  table.add_column({"pauses", "1", "times that the class was paused"}, rows,
                   &ClassCounters::pauses);
  table.add_column({"paused_ps", "ps", "time for which it was paused"}, rows,
                   &ClassCounters::paused);
}

void write_workloads(Table table, std::span<const WorkloadRow> rows) {
  table.add_rows(rows.size());
  table.add_column({"name", "1", "name of the workload"}, rows, &WorkloadRow::name);
  table.add_column({"kind", "1", "kind of the workload"}, rows, &WorkloadRow::kind);
}

Label workload_label() { return {"workload", "1", "row of /workloads"}; }

void write_flows(Table table, const RunRecords& records) {
  const std::span<const FlowRow> rows = records.flows;
  const bool is_flow = records.engine.is_flow;
  const auto add_count = [&](const Label& label, std::int64_t FlowRow::* member) {
    table.add_measured(label, rows, member, is_flow, [](const FlowRow&) { return false; });
  };
  table.add_rows(rows.size());
  table.add_column({"src", "1", "sending host"}, rows, &FlowRow::src);
  table.add_column({"dst", "1", "receiving host"}, rows, &FlowRow::dst);
  table.add_column(workload_label(), rows, &FlowRow::workload);
  table.add_column({"traffic_class", "1", "traffic class of the data"}, rows,
                   &FlowRow::traffic_class);
  table.add_column({"bytes", "bytes", "user data"}, rows, &FlowRow::bytes);
  table.add_column({"delivered_bytes", "bytes", "user data that reached the receiver"}, rows,
                   &FlowRow::delivered_bytes);
  table.add_column({"start_ps", "ps", "start; -1 for never"}, rows, &FlowRow::start);
  table.add_column({"delivered_ps", "ps", "last byte at the receiver; -1 for never"}, rows,
                   &FlowRow::delivered);
  table.add_column({"finish_ps", "ps", "last acknowledgement at the sender; -1 for never"}, rows,
                   &FlowRow::finish);
  table.add_column({"ideal_ps", "ps", "lower bound on the completion time; -1 for a connection"},
                   rows, &FlowRow::ideal);
  add_count({"retransmitted", "1", "packets sent again"}, &FlowRow::retransmitted);
  add_count({"timeouts", "1", "retransmission timeouts"}, &FlowRow::timeouts);
  table.add_column({"status", "1", "how the flow ended", kFlowStatusNames}, rows, &FlowRow::status);
  table.add_column({"label", "1", "dport of an HPCC flow or id of an htsim flow; -1 for none"},
                   rows, &FlowRow::label);
  add_count({"ecn_marks", "1", "data packets that arrived marked"}, &FlowRow::ecn_marks);
  add_count({"reordered", "1", "data packets that arrived after a later one"}, &FlowRow::reordered);
  add_count({"needless_resends", "1", "data packets that arrived a second time"},
            &FlowRow::needless_resends);
  add_path_columns(table, records);
}

// One of the records that workloads hold.
template <class Record>
struct Owned {
  std::int64_t workload;
  const Record* record;
};

// Writes the records that all workloads hold in `member` a chunk at a time, as they may be
// millions.
template <class Record>
void write_owned(Table table, std::span<const WorkloadRow> workloads,
                 std::vector<Record> WorkloadRow::* member,
                 void (*write)(Table&, std::span<const Owned<Record>>)) {
  StreamedTable<Owned<Record>> stream(std::move(table), write);
  for (const WorkloadRow& workload : workloads) {
    for (const Record& record : workload.*member) {
      const Owned<Record> row{&workload - workloads.data(), &record};
      stream.add({&row, 1});
    }
  }
  stream.flush();
}

// Starts a batch, and returns a view of its records.
template <class Record>
auto add_records(Table& table, std::span<const Owned<Record>> batch, const char* start) {
  const auto rows = std::views::transform(
      batch, [](const Owned<Record>& row) -> const Record& { return *row.record; });
  table.add_rows(batch.size());
  table.add_column(workload_label(), batch, &Owned<Record>::workload);
  table.add_column({"start_ps", "ps", start}, rows, &Record::start);
  table.add_column({"finish_ps", "ps", "last rank's end; -1 for never"}, rows, &Record::finish);
  return rows;
}

void write_collectives(Table& table, std::span<const Owned<CollectiveRecord>> batch) {
  const auto rows = add_records(table, batch, "first rank's start; -1 for never");
  std::vector<const CallKind*> kinds;
  kinds.reserve(batch.size());
  for (const auto& row : batch) kinds.push_back(row.record->kind.get());
  table.add_words({"op", "1", "operation"}, kinds, &CallKind::op);
  table.add_column({"ranks", "1", "size of the group"}, kinds, &CallKind::ranks);
  table.add_column({"bytes", "bytes", "size as nccl-tests counts it"}, kinds, &CallKind::bytes);
  table.add_column({"last_start_ps", "ps", "last rank's start; -1 for never"}, rows,
                   &CollectiveRecord::last_start);
  table.add_column({"estimate_ps", "ps", "alpha-beta estimate on an idle fabric; -1 for none"},
                   kinds, &CallKind::estimate);
  table.add_words({"algorithm", "1", "algorithm that ran"}, kinds, &CallKind::algorithm);
  table.add_words({"protocol", "1", "NCCL protocol"}, kinds, &CallKind::protocol);
  table.add_column({"channels", "1", "channels used"}, kinds, &CallKind::channels);
  table.add_column({"skipped", "1", "share of its bytes that the reuse mode replayed"}, rows,
                   &CollectiveRecord::skipped);
  table.add_words({"parallelism", "1", "why the job makes it"}, kinds, &CallKind::parallelism);
  table.add_column({"servers", "1", "servers that the group spans; 0 on the ideal network"}, kinds,
                   &CallKind::servers);
}

void write_steps(Table& table, std::span<const Owned<StepRecord>> batch) {
  static constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
  const auto rows =
      add_records(table, batch, "the job's start, or the end of the step before; -1 for never");
  const std::vector<SplitPart> parts = parts_of({});
  std::vector<std::vector<Time>> columns(parts.size());
  for (const StepRecord& row : rows) {
    auto column = columns.begin();
    for (const SplitPart& part : parts_of(row.split))
      (column++)->push_back(row.finish == kNever ? kNever : part.time);
  }
  for (std::size_t index = 0; index < parts.size(); ++index) {
    table.add_column({parts[index].name + "_ps", "ps", parts[index].meaning + ", mean over ranks"},
                     columns[index], std::identity{});
  }
  table.add_column({"mfu", "1", "model FLOPs over the GPUs' peak; NaN for unknown"}, rows,
                   [](const StepRecord& row) { return row.mfu.value_or(kNone); });
  table.add_column({"tokens_per_second", "1/s", "tokens of the whole job; NaN for unknown"}, rows,
                   [](const StepRecord& row) { return row.tokens_per_second.value_or(kNone); });
}

void write_record_tables(const hdf5::Group& file, std::span<const WorkloadRow> workloads) {
  std::map<std::string, Table> tables;
  for (const WorkloadRow& workload : workloads) {
    for (const RecordTable& records : workload.tables) {
      Table& table = tables.try_emplace(records.name, file, records.name.c_str(), records.row_name)
                         .first->second;
      const std::vector<std::int64_t> owners(
          std::visit([](const auto& values) { return values.size(); },
                     records.columns.at(0).values),
          &workload - workloads.data());
      table.add_rows(owners.size());
      table.add_column(workload_label(), owners, std::identity{});
      for (const RecordTable::Column& column : records.columns) {
        const Label label{column.name, column.units, column.long_name};
        std::visit([&](const auto& values) { table.add_column(label, values, std::identity{}); },
                   column.values);
      }
    }
  }
}

}  // namespace

void write_inputs(const hdf5::Group& file, const std::vector<std::string>& paths) {
  std::vector<std::string> hashes;
  hashes.reserve(paths.size());
  for (const std::string& path : paths) hashes.push_back(sha256_of_file(path));
  Table table(file, "inputs", "input");
  table.add_rows(paths.size());
  table.add_column({"path", "1", "absolute path of the input file"}, paths, std::identity{});
  table.add_column({"sha256", "1", "SHA-256 of its content"}, hashes, std::identity{});
}

void write_events(Table& table, std::span<const LinkEvent> rows) {
  table.add_rows(rows.size());
  table.add_column({"time_ps", "ps", "time of the event"}, rows, &LinkEvent::time);
  table.add_column({"kind", "1", "what happened", kLinkEventNames}, rows, &LinkEvent::kind);
  table.add_column({"link", "1", "row of /links"}, rows, &LinkEvent::link);
  table.add_column({"traffic_class", "1", "traffic class; -1 for the whole link"}, rows,
                   &LinkEvent::traffic_class);
}

void write_probes(Table& table, std::span<const ProbeSample> rows) {
  table.add_rows(rows.size());
  table.add_column({"time_ps", "ps", "time of the sample"}, rows, &ProbeSample::time);
  table.add_column({"flow", "1", "row of /flows"}, rows, &ProbeSample::flow);
  table.add_column({"rate_bps", "bit/s", "sending rate; NaN for none"}, rows, &ProbeSample::rate);
  table.add_column({"window_bytes", "bytes", "window in wire bytes; NaN for none"}, rows,
                   &ProbeSample::window);
  table.add_column({"rtt_ps", "ps", "latest round-trip time; -1 for none"}, rows,
                   &ProbeSample::rtt);
  table.add_column({"alpha", "1", "congestion estimate; NaN for none"}, rows, &ProbeSample::alpha);
}

void write_series(Table& table, const NamedOutput& series, std::span<const SeriesSample> rows) {
  Label value = label_of(series);
  value.name = "value";
  table.add_rows(rows.size());
  table.add_column({"time_ps", "ps", "time of the sample"}, rows, &SeriesSample::time);
  table.add_column({"node", "1", "row of /nodes"}, rows, &SeriesSample::node);
  table.add_column({"label", "1", "the model's own, such as a port; -1 for none"}, rows,
                   &SeriesSample::label);
  table.add_column(value, rows, &SeriesSample::value);
}

void write_totals(const hdf5::Group& file, const Results& results) {
  write_nodes({file, "nodes", "node"}, results.nodes);
  write_counters({file, "counters", "node"}, results);
  write_links({file, "links", "link"}, results.links, results.engine.is_flow);
  if (!results.circuits.empty()) write_circuits({file, "circuits", "circuit"}, results.circuits);
  write_link_classes({file, "link_classes", "link_class"}, results.link_classes);
  write_workloads({file, "workloads", "workload"}, results.workloads);
  write_flows({file, "flows", "flow"}, results);
  write_paths({file, "paths", "path_hop"}, results);
  write_owned({file, "collectives", "collective"}, results.workloads, &WorkloadRow::collectives,
              write_collectives);
  write_owned({file, "steps", "step"}, results.workloads, &WorkloadRow::steps, write_steps);
  write_record_tables(file, results.workloads);
}

}  // namespace netweave
