#pragma once

#include <string>
#include <vector>

#include "sim/results.hpp"

namespace netweave::test {

// A run's results with all that streamed out of it.
struct Outcome : Results {
  struct Row {
    Time start;
    Time end;
    std::vector<LinkSample> links;
  };

  std::vector<Row> telemetry;
  std::vector<LinkEvent> events;
  std::vector<ProbeSample> probes;
  Findings findings;

  [[nodiscard]] std::size_t link_index(const std::string& from, const std::string& to) const;
  [[nodiscard]] const LinkTotals& link(const std::string& from, const std::string& to) const {
    return links[link_index(from, to)].totals;
  }
  [[nodiscard]] std::int64_t total(std::int64_t LinkTotals::* counter) const;
  [[nodiscard]] std::int64_t drops(DropCause cause) const;
  [[nodiscard]] Time last_finish() const;
  [[nodiscard]] Time last_delivery() const;
  [[nodiscard]] Time fct(std::size_t flow) const { return flows[flow].finish - flows[flow].start; }
  [[nodiscard]] std::string all_warnings() const;
  // The run is complete, each flow's bytes arrived once, and none beat its ideal time.
  void require_sound() const;
  // The rows cover the run without a gap, and sum or peak to the links' totals.
  void check_telemetry_adds_up() const;
};

using Overrides = std::vector<std::string>;
Outcome simulate(const std::string& yaml, const Overrides& overrides = {}, int threads = 1);

// 100 Gb/s and 1 us links, 1,048 B packets and 60 B ACKs, PFC and no congestion control. One flow
// of 10 MB goes from host 1 to host 0.
inline constexpr const char* kStar = R"(
extends: roce-100g
topology: {kind: star, hosts: 17}
transport: {cc: none}
workloads: [{kind: flows, flows: [{src: 1, dst: 0, size: 10MB}]}]
)";

// The override that makes `senders` hosts each send `size` to host 0.
std::string incast(int senders, const std::string& size);
// The override that reads the topology from this text, in HPCC's format.
std::string topology_file(const std::string& text);
// A file that is removed when the test program ends.
std::string scratch_file(const std::string& text);

}  // namespace netweave::test
