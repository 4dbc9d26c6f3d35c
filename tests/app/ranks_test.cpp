// A run across ranks must give all that one process gives. The ranks are threads here, and
// test_mpi.py has the real thing.
#include <iostream>
#include <map>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/simulation.hpp"
#include "sim/summary/json.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/draw.hpp"
#include "tests/support/random_scenario.hpp"
#include "tests/support/simulate.hpp"
#include "tests/support/thread_ranks.hpp"

namespace netweave::test {
namespace {

// A hash of each table of a run, and its summary.
class Transcript final : public RunObserver {
 public:
  void on_telemetry(const TelemetryRow& row) override {
    add("telemetry", row.start, row.end);
    row.links.for_each_busy([this](LinkId id, const LinkSample& link) {
      add("telemetry", id, link.tx_bytes, link.max_queue_bytes, link.ecn_marks, link.drops,
          link.paused);
    });
  }
  void on_events(std::span<const LinkEvent> events) override {
    for (const auto& [time, link, kind, lane] : events) add("events", time, link, kind, lane);
  }
  void on_probes(std::span<const ProbeSample> samples) override {
    for (const auto& [time, flow, rate, window, rtt, alpha] : samples)
      add("probes", time, flow, rate, window, rtt, alpha);
  }
  void on_packets(std::span<const TracedPacket> packets) override {
    for (const TracedPacket& row : packets)
      add("packets", row.time, row.link, row.kind, row.fate, row.flow, row.sequence, row.waited);
  }
  void on_series(const NamedOutput& series, std::span<const SeriesSample> samples) override {
    for (const auto& [time, node, label, value] : samples)
      add(series.key, time, node, label, value);
  }
  void on_rows(const RecordTable& rows) override {
    for (const RecordTable::Column& column : rows.columns) {
      const auto add_all = [&](const auto& values) {
        for (const auto& value : values) add(rows.name + "/" + column.name, value);
      };
      std::visit(add_all, column.values);
    }
  }

  // The digest, which is in the summary, leaves these out.
  void add_results(const Results& results) {
    for (const FlowRow& flow : results.flows) {
      add("flows", flow.ideal, flow.ecn_marks, flow.reordered, flow.needless_resends, flow.paths,
          flow.main_path);
    }
    for (const FlowPath& path : results.paths) add("paths", path.flow, path.hops, path.share);
    for (const LinkId link : results.path_links) add("path links", link);
    for (const ClassCounters& row : results.link_classes)
      add("classes", row.link, row.traffic_class, row.tx_bytes, row.drops, row.paused);
    for (const auto& counter : results.outputs.counters) {
      for (const std::int64_t value : counter.by_node) add(counter.output.key, value);
    }
    for (const WorkloadRow& workload : results.workloads) {
      for (const CollectiveRecord& call : workload.collectives) add("calls", call.last_host);
      for (const RecordTable& table : workload.tables) on_rows(table);
    }
  }

  std::map<std::string, std::uint64_t> hashes;
  std::string summary;
  Status status = Status::complete;

 private:
  void add(const std::string& table, const auto&... values) {
    std::uint64_t& hash = hashes[table];
    ((hash = combine(hash, std::uint64_t{std::hash<std::decay_t<decltype(values)>>()(values)})),
     ...);
  }
};

Transcript transcript_of(const std::string& yaml, const Overrides& keys, int ranks, int threads) {
  Transcript first;
  const auto run = [&](const Ranks& all) {
    const Settings scenario = parse_scenario(yaml, keys);
    RunObserver unheard;
    const Results results =
        Simulation(scenario, all, threads).run(threads, all.is_first() ? first : unheard);
    if (!all.is_first()) return;
    first.add_results(results);
    first.summary = stored_summary_json(scenario, results) + join(results.diagnosis, "\n") +
                    join(results.warnings, "\n");
    first.status = results.status;
  };
  ranks == 1 ? run({}) : run_on_ranks(ranks, run);
  return first;
}

void check_transcripts_agree(const Transcript& split, const Transcript& whole) {
  CHECK(split.summary == whole.summary);
  CHECK(split.hashes.size() == whole.hashes.size());
  for (const auto& [table, hash] : split.hashes) {
    INFO(table);
    CHECK((whole.hashes.contains(table) && whole.hashes.at(table) == hash));
  }
}

Overrides draw_measurements(std::uint64_t seed) {
  Draw draw(combine(seed, "ranks"));
  Overrides keys;
  for (const char* pattern : {"<||telemetry=off|telemetry.by_class=true|telemetry.interval=17us>",
                              "<|||probes.interval=3us>", "<|||packet_trace.rows=<300|100000>>",
                              "<|||distributions.throughput=true>", "<|||learning.most_rows=1000>",
                              "<|||stop.time=<5us|30us|100us>>", "<|||||network_cost=true>"}) {
    if (std::string key = draw.fill(pattern); !key.empty()) keys.push_back(std::move(key));
  }
  return keys;
}

}  // namespace

TEST_CASE("a random scenario has the same results on 1, 2, 3 and 8 ranks", "[ranks]") {
  const Seeds seeds = random_scenario_seeds(40);
  std::map<std::string_view, std::uint64_t> tally;
  for (std::uint64_t seed = seeds.first; seed < seeds.end; ++seed) {
    INFO("NETWEAVE_RANDOM_SCENARIOS=1@" << seed);
    const RandomScenario drawn = random_scenario(seed);
    const std::string yaml = (seed % 5 == 4 ? with_trees(drawn, seed) : drawn).yaml;
    const Overrides keys = draw_measurements(seed);
    INFO(yaml << join(keys, "\n"));
    Transcript whole;
    try {
      whole = transcript_of(yaml, keys, 1, 1);
    } catch (const InputError& error) {
      CHECK_THROWS_WITH(transcript_of(yaml, keys, 2, 1), Mentions(error.what()));
      ++tally["refused"];
      continue;
    }
    for (const int ranks : {2, 3, 8}) {
      INFO(ranks << " ranks");
      try {
        check_transcripts_agree(
            transcript_of(yaml, keys, ranks, ranks == 2 ? 1 + static_cast<int>(seed % 3) : 1),
            whole);
      } catch (const std::exception& error) {
        FAIL_CHECK(error.what());
      }
    }
    ++tally[name_of(whole.status)];
  }
  for (const auto& [outcome, count] : tally) std::cout << outcome << ": " << count << '\n';
  if (const std::uint64_t count = seeds.end - seeds.first; count >= 40)
    CHECK(tally["refused"] <= count / 4);
}

TEST_CASE("hop records cross between ranks that each have several threads", "[ranks]") {
  const std::string yaml = R"(
extends: roce-100g
topology: {kind: fat_tree, k: 8}
transport: {cc: hpcc}
workloads: [{kind: permutation, size: 100KB}]
)";
  check_transcripts_agree(transcript_of(yaml, {}, 2, 3), transcript_of(yaml, {}, 1, 1));
}

TEST_CASE("an error on one rank ends the exchange of every other, and names that rank", "[ranks]") {
  const auto run = [](const Ranks& ranks) {
    for (int round = 0;; ++round) {
      if (ranks.own() == 2 && round == 3) throw InputError("no such file");
      std::ignore = ranks.sum(round);
    }
  };
  CHECK_THROWS_AS(run_on_ranks(4, run), InputError);
  CHECK_THROWS_WITH(run_on_ranks(4, run), "on rank 2: no such file");
}

TEST_CASE("a message between ranks that ends too soon is not read past its end", "[ranks]") {
  std::vector<std::byte> bytes;
  Packer{bytes}(std::vector<std::string>{"one", "other"});
  CHECK(Unpacker(bytes).take<std::vector<std::string>>().at(1) == "other");
  bytes.pop_back();
  CHECK_THROWS_AS(Unpacker(bytes).take<std::vector<std::string>>(), std::logic_error);
}

}  // namespace netweave::test
