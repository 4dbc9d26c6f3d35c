#include "sim/scenario/scenario.hpp"

#include <filesystem>
#include <fstream>
#include <random>

#include "sim/summary/expectations.hpp"
#include "tests/support/catch.hpp"

namespace netweave {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSmall =
    "topology: {kind: star, hosts: 2}\nworkloads: [{kind: permutation, size: 1KB}]\n";

struct Folder {
  fs::path path = fs::canonical(fs::temp_directory_path()) /
                  ("netweave-" + std::to_string(std::random_device()()));

  ~Folder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  std::string write(const std::string& name, const std::string& text) const {
    fs::create_directories((path / name).parent_path());
    std::ofstream(path / name) << text;
    return (path / name).string();
  }
};

TEST_CASE("Later layers win, and a path is relative to the file that names it") {
  const Folder folder;
  folder.write("base/a.yaml", "{seed: 2, name: a, workloads: [{kind: flows, path: f.csv}]}");
  folder.write("base/b.yaml", "{extends: a.yaml, seed: 3, topology: {kind: star, hosts: 2}}");
  const auto top = folder.write("top.yaml", "{extends: [roce-400g, base/b.yaml], name: top}");
  const Settings scenario = load_scenario(top);
  CHECK(scenario.integer("seed") == 3);
  CHECK(scenario.text("name") == "top");
  CHECK(scenario.section("topology").section("link").rate("rate") == 400 * kGbps);
  CHECK(scenario.sections("workloads")[0].text("path") == folder.path / "base/f.csv");
  CHECK(load_scenario(top, {"workloads.0.path=g.csv"}).sections("workloads")[0].text("path") ==
        fs::current_path() / "g.csv");
}

TEST_CASE("A cycle of extends and an unknown preset are named") {
  const Folder folder;
  folder.write("b.yaml", "extends: ./a.yaml");
  CHECK_THROWS_WITH(load_scenario(folder.write("a.yaml", "extends: b.yaml")), Mentions("cycle"));
  CHECK_THROWS_WITH(parse_scenario("extends: roce-100"), Mentions("did you mean 'roce-100g'"));
}

TEST_CASE("A workload's transport holds only what differs from the scenario's") {
  const Settings scenario = parse_scenario(
      kSmall, {"extends=uec-400g", "workloads.0.transport.ack=99B", "transport.mtu=2000B"});
  const Settings own = scenario.sections("workloads")[0].section("transport");
  CHECK(own.kind() == "uec");
  CHECK(own.size("mtu") == 2000);
  CHECK(own.size("ack") == 99);
}

Results hundred_flows() {
  Results results;
  results.workloads.resize(1);
  for (Time time = 100; time > 0; --time) {
    results.flows.push_back(
        {.status = FlowStatus::finished, .start = 5, .finish = 5 + time, .ideal = 2});
  }
  results.flows.push_back({.start = 0, .ideal = 2});
  results.flows.push_back({.status = FlowStatus::finished, .start = 0, .finish = 999});
  return results;
}

TEST_CASE("Percentiles are nearest ranks of the finished flows that have an ideal time") {
  const Summary summary = summarize(hundred_flows());
  CHECK(summary.number("fct_ps.mean") == 50.5);
  CHECK(summary.number("fct_ps.p50") == 50);
  CHECK(summary.number("fct_ps.p99") == 99);
  CHECK(summary.number("workloads.0.fct_ps.max") == 100);
  CHECK(summary.number("slowdown.mean") == 25.25);
  CHECK(summary.number("flows.unfinished") == 1);
  CHECK_FALSE(summary.number("step_ps.mean"));
}

TEST_CASE("Expectations are read at load and include their bounds") {
  const auto misses = [](const std::string& expect) {
    const Expectations expectations(parse_scenario(kSmall, {"expect=" + expect}), hundred_flows());
    return expectations.misses(summarize(hundred_flows())).size();
  };
  CHECK(misses("{fct_ps.max: {min: 100, max: 0.1ns}, status: complete}") == 0);
  CHECK(misses("{fct_ps: {p50: {min: 51}, max: {max: 99}}, flows.total: 7}") == 3);
  CHECK(misses("{step_ps.max: {max: 1s}}") == 1);
  CHECK_THROWS_WITH(misses("{packets.droped: 0}"), Mentions("did you mean 'packets.dropped'"));
  CHECK_THROWS_WITH(misses("{packets.dropped: {mx: 0}}"), Mentions("did you mean 'max'"));
  CHECK_THROWS_WITH(misses("{fct_ps: {max: 1ms}}"), Mentions("name one of its values"));
  CHECK_THROWS_WITH(misses("{workloads.1.flows.total: 1}"), Mentions("no such value"));
}

}  // namespace
}  // namespace netweave
