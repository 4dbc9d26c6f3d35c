#pragma once

#include <memory>
#include <string>

#include "core/io/staged_file.hpp"
#include "core/settings.hpp"
#include "sim/results.hpp"

namespace netweave {

// The HDF5 result of one run, written as the run goes. Nothing appears at its path before finish().
// What cannot be written is thrown as an InputError.
class ResultFile : public RunObserver {
 public:
  // `scenario` must have been through Simulation's constructor, which finds its input files.
  // `threads` compress it; zero means one for each core.
  ResultFile(std::string path, Settings scenario, std::size_t links, int threads = 1);
  ResultFile(const ResultFile&) = delete;
  ResultFile& operator=(const ResultFile&) = delete;
  ~ResultFile() override;

  void on_telemetry(const TelemetryRow& row) override;
  void on_events(std::span<const LinkEvent> events) override;
  void on_probes(std::span<const ProbeSample> samples) override;
  void on_packets(std::span<const TracedPacket> packets) override;
  void on_series(const NamedOutput& series, std::span<const SeriesSample> samples) override;
  void on_rows(const RecordTable& rows) override;

  // Returns the path of the file. An interrupted run leaves an earlier FILE.h5 alone and becomes
  // FILE.partial.h5, with a number if that name is taken by anything but a partial result.
  std::string finish(const Results& results);

 private:
  struct Streams;

  template <class Write>
  void writing(Write write);

  std::string path_;
  Settings scenario_;
  StagedFile staged_;
  std::unique_ptr<Streams> streams_;
};

// Returns the status of the result file at `path`, or an empty string for any other file. The file
// is not registered as an input.
std::string stored_status(const std::string& path);

}  // namespace netweave
