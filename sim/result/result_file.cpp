#include "sim/result/result_file.hpp"

#include <filesystem>

#include "core/format.hpp"
#include "core/io/yaml.hpp"
#include "core/kernel/cores.hpp"
#include "core/system/output_file.hpp"
#include "sim/result/packet_table.hpp"
#include "sim/result/plugin_table.hpp"
#include "sim/result/result_source.hpp"
#include "sim/result/result_tables.hpp"
#include "sim/result/telemetry_writer.hpp"
#include "sim/summary/json.hpp"
#include "sim/summary/summary.hpp"
#include "sim/version.hpp"

namespace netweave {
namespace {

namespace fs = std::filesystem;

bool is_partial_result(const std::string& path) {
  return stored_status(path) == name_of(Status::interrupted);
}

void write_text(const hdf5::Group& file, const Label& label, const std::string& text) {
  label.write_to(file.add_text(label.name.c_str(), text));
}

}  // namespace

struct ResultFile::Streams {
  Streams(const std::string& path, std::size_t links, int threads)
      : file(hdf5::Group::create_file(path, threads)),
        telemetry(file, links),
        events({file, "events", "event"}, write_events),
        probes({file, "probes", "probe"}, write_probes) {}

  hdf5::Group file;
  TelemetryWriter telemetry;
  StreamedTable<LinkEvent> events;
  StreamedTable<ProbeSample> probes;
  std::optional<StreamedTable<TracedPacket>> packets;
  std::map<std::string, StreamedTable<SeriesSample>> series;
  std::map<std::string, Table> tables;
};

template <class Write>
void ResultFile::writing(Write write) {
  try {
    write();
  } catch (const hdf5::Error& error) {
    throw InputError(Location::in(path_),
                     fmt::format("cannot be written: {}; make room, choose another path or "
                                 "lengthen telemetry.interval",
                                 error.what()));
  }
}

ResultFile::ResultFile(std::string path, Settings scenario, std::size_t links, int threads)
    : path_(std::move(path)), scenario_(std::move(scenario)), staged_(path_) {
  writing([&] {
    streams_ = std::make_unique<Streams>(staged_.temporary_path(), links,
                                         threads > 0 ? threads : usable_cores());
    write_text(streams_->file, {"scenario", "1", "the resolved scenario, as YAML"},
               to_yaml(scenario_.config()));
    write_inputs(streams_->file, scenario_.findings().input_files);
    write_plugins(streams_->file, scenario_.config());
    if (scenario_.has("packet_trace"))
      streams_->packets.emplace(Table(streams_->file, "packets", "packet"), write_packets);
  });
}

ResultFile::~ResultFile() = default;

void ResultFile::on_telemetry(const TelemetryRow& row) {
  writing([&] { streams_->telemetry.add(row); });
}

void ResultFile::on_events(std::span<const LinkEvent> events) {
  writing([&] { streams_->events.add(events); });
}

void ResultFile::on_probes(std::span<const ProbeSample> samples) {
  writing([&] { streams_->probes.add(samples); });
}

void ResultFile::on_packets(std::span<const TracedPacket> packets) {
  writing([&] { streams_->packets.value().add(packets); });
}

void ResultFile::on_series(const NamedOutput& series, std::span<const SeriesSample> samples) {
  if (!scenario_.has("telemetry")) return;
  writing([&] {
    auto found = streams_->series.find(series.key);
    if (found == streams_->series.end()) {
      const auto write = [series](Table& table, std::span<const SeriesSample> rows) {
        write_series(table, series, rows);
      };
      found =
          streams_->series
              .try_emplace(series.key, Table(streams_->file, series.key.c_str(), "sample"), write)
              .first;
    }
    found->second.add(samples);
  });
}

void ResultFile::on_rows(const RecordTable& rows) {
  writing([&] {
    Table& table =
        streams_->tables.try_emplace(rows.name, streams_->file, rows.name.c_str(), rows.row_name)
            .first->second;
    table.add_rows(
        std::visit([](const auto& values) { return values.size(); }, rows.columns.at(0).values));
    for (const RecordTable::Column& column : rows.columns) {
      const Label label{column.name, column.units, column.long_name};
      std::visit([&](const auto& values) { table.add_column(label, values, std::identity{}); },
                 column.values);
    }
  });
}

std::string ResultFile::finish(const Results& results) {
  writing([&] {
    streams_->telemetry.flush();
    streams_->events.flush();
    streams_->probes.flush();
    if (streams_->packets) streams_->packets->flush();
    for (auto& [key, table] : streams_->series) table.flush();
    hdf5::Group file = std::move(streams_->file);
    streams_.reset();

    write_totals(file, results);
    write_text(file, {"summary", "1", "the summary, as JSON"},
               stored_summary_json(scenario_, results));
    file.set_attribute("format_version", kResultFormatVersion);
    file.set_attribute("netweave_version", std::string(version()));
    file.set_attribute("status", std::string(name_of(results.status)));
    file.set_attribute("engine", std::string(results.engine.is_flow ? "flow" : "packet"));
    file.set_attribute("seed", scenario_.integer("seed"));
    file.set_attribute("digest", results.digest);
    file.set_attribute("sim_time_ps", results.sim_time);
    if (results.reuse.is_on) file.set_attribute("reuse_skipped_bytes", results.reuse.skipped_bytes);
    if (scenario_.has("name")) file.set_attribute("name", scenario_.text("name"));
    file.complete_file();
  });
  const bool keeps_earlier_file =
      results.status == Status::interrupted && fs::exists(staged_.destination());
  std::string path = keeps_earlier_file
                         ? name_beside(staged_.destination(), "partial", is_partial_result)
                         : staged_.destination();
  staged_.commit(path);
  return path;
}

std::string stored_status(const std::string& path) {
  if (std::error_code absent; !fs::is_regular_file(fs::symlink_status(path, absent))) return "";
  try {
    const hdf5::Source file = hdf5::Source::peek_file(path);
    return file.has_attribute("netweave_version") ? file.text_attribute("status") : "";
  } catch (const hdf5::Error&) {
    return "";
  }
}

}  // namespace netweave
