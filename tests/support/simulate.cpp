#include "tests/support/simulate.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "core/text.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/simulation.hpp"
#include "tests/support/catch.hpp"

namespace netweave::test {
namespace {

class Recorder final : public RunObserver {
 public:
  Recorder(Outcome& outcome, std::size_t link_count) : outcome_(outcome), link_count_(link_count) {}

  void on_telemetry(const TelemetryRow& row) override {
    std::vector<LinkSample> links(link_count_);
    row.links.for_each_busy([&](LinkId link, const LinkSample& sample) { links[link] = sample; });
    outcome_.telemetry.push_back({row.start, row.end, std::move(links)});
  }
  void on_events(std::span<const LinkEvent> events) override {
    outcome_.events.insert(outcome_.events.end(), events.begin(), events.end());
  }
  void on_probes(std::span<const ProbeSample> samples) override {
    outcome_.probes.insert(outcome_.probes.end(), samples.begin(), samples.end());
  }

 private:
  Outcome& outcome_;
  std::size_t link_count_;
};

struct ScratchFolder {
  ScratchFolder() { std::filesystem::create_directories(path); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("netweave-scratch-" + std::to_string(getpid()));
  int files = 0;
};

}  // namespace

Outcome simulate(const std::string& yaml, const Overrides& overrides, int threads) {
  const Settings scenario = parse_scenario(yaml, overrides);
  Outcome outcome;
  Simulation simulation(scenario, {}, threads);
  Recorder recorder(outcome, simulation.link_count());
  static_cast<Results&>(outcome) = simulation.run(threads, recorder);
  outcome.findings = scenario.findings();
  return outcome;
}

std::size_t Outcome::link_index(const std::string& from, const std::string& to) const {
  const auto found = std::ranges::find_if(links, [&](const LinkRow& row) {
    return nodes[row.src].name == from && nodes[row.dst].name == to;
  });
  REQUIRE(found != links.end());
  return found - links.begin();
}

std::int64_t Outcome::total(std::int64_t LinkTotals::* counter) const {
  std::int64_t sum = 0;
  for (const LinkRow& row : links) sum += row.totals.*counter;
  return sum;
}

std::int64_t Outcome::drops(DropCause cause) const {
  std::int64_t sum = 0;
  for (const LinkRow& row : links)
    sum += row.totals.drops_by_cause[static_cast<std::size_t>(cause)];
  return sum;
}

Time Outcome::last_finish() const { return std::ranges::max(flows, {}, &FlowRow::finish).finish; }

Time Outcome::last_delivery() const {
  return std::ranges::max(flows, {}, &FlowRow::delivered).delivered;
}

std::string Outcome::all_warnings() const {
  return join(findings.warnings, "\n") + join(warnings, "\n");
}

void Outcome::require_sound() const {
  INFO(join(diagnosis, "\n"));
  REQUIRE(status == Status::complete);
  for (const FlowRow& flow : flows) {
    REQUIRE(flow.status == FlowStatus::finished);
    REQUIRE(flow.delivered_bytes == flow.bytes);
    REQUIRE(flow.finish - flow.start >= flow.ideal);
  }
}

void Outcome::check_telemetry_adds_up() const {
  Time covered = 0;
  std::vector<LinkSample> sums(links.size());
  for (const Row& row : telemetry) {
    CHECK(row.start == covered);
    CHECK(row.end >= row.start);
    covered = row.end;
    for (std::size_t link = 0; link < sums.size(); ++link) {
      const LinkSample& part = row.links[link];
      LinkSample& sum = sums[link];
      sum = {sum.tx_bytes + part.tx_bytes, std::max(sum.max_queue_bytes, part.max_queue_bytes),
             sum.ecn_marks + part.ecn_marks, sum.drops + part.drops, sum.paused + part.paused};
    }
  }
  CHECK(covered == sim_time);
  for (std::size_t link = 0; link < sums.size(); ++link) {
    const LinkTotals& total = links[link].totals;
    CHECK(sums[link].tx_bytes == total.tx_bytes);
    CHECK(sums[link].max_queue_bytes == total.max_queue_bytes);
    CHECK(sums[link].ecn_marks == total.ecn_marks);
    CHECK(sums[link].drops == total.drops);
    CHECK(sums[link].paused == total.paused);
  }
}

std::string incast(int senders, const std::string& size) {
  return "workloads=[{kind: incast, dst: 0, senders: " + std::to_string(senders) +
         ", size: " + size + "}]";
}

std::string scratch_file(const std::string& text) {
  static ScratchFolder folder;
  const std::filesystem::path path = folder.path / (std::to_string(folder.files++) + ".txt");
  std::ofstream(path, std::ios::binary) << text;
  return path.string();
}

std::string topology_file(const std::string& text) {
  return "topology={kind: file, path: '" + scratch_file(text) + "'}";
}

}  // namespace netweave::test
