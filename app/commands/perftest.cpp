#include <algorithm>
#include <array>
#include <iostream>
#include <nlohmann/json.hpp>

#include "app/commands/bench_options.hpp"
#include "app/commands/benchmarks.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace netweave {
namespace {

using Json = nlohmann::ordered_json;

struct Column {
  std::string metric;  // of the workload
  std::string heading;
  double unit;
  int decimals = 2;
};

std::vector<Column> columns_of(bool is_latency, bool in_gbits) {
  if (is_latency) {
    return {{"latency_ps.min", "t_min[usec]", 1e6},
            {"latency_ps.max", "t_max[usec]", 1e6},
            {"latency_ps.p50", "t_typical[usec]", 1e6},
            {"latency_ps.mean", "t_avg[usec]", 1e6},
            {"latency_ps.stdev", "t_stdev[usec]", 1e6},
            {"latency_ps.p99", "99% percentile[usec]", 1e6},
            {"latency_ps.p999", "99.9% percentile[usec]", 1e6}};
  }
  const std::string name = in_gbits ? "[Gb/sec]" : "[MiB/sec]";
  const double unit = in_gbits ? 1e9 : 8.0 * kMiB;
  return {{"bandwidth_bps.peak", "BW peak" + name, unit},
          {"bandwidth_bps.mean", "BW average" + name, unit},
          {"messages_per_s", "MsgRate[Mpps]", 1e6, 6}};
}

std::string test_from(const std::string& word) {
  const std::vector<std::string> names{"write_bw", "write_lat"};
  const std::string name = lower_case(word.starts_with("ib_") ? word.substr(3) : word);
  if (std::ranges::count(names, name) > 0) return name;
  throw InputError(
      fmt::format("'{}' is not a test that is simulated; {}", word, suggest(name, names)));
}

BenchScenario scenario_of(const Arguments& arguments, const std::string& test) {
  BenchScenario scenario = bench_scenario(arguments.operands[1], arguments, "perftest");
  scenario.set_workload("test", test, "TEST");
  constexpr auto kKeys =
      std::to_array<std::pair<const char*, const char*>>({{"iters", "iterations"},
                                                          {"tx-depth", "tx_depth"},
                                                          {"qp", "qps"},
                                                          {"src", "src"},
                                                          {"dst", "dst"}});
  for (const auto& [option, key] : kKeys) {
    if (const auto value = arguments.value(option))
      scenario.set_workload(key, *value, fmt::format("--{}", option));
  }
  return scenario;
}

// Nothing stands for the workload's own.
std::vector<std::optional<Bytes>> sizes_from(const Arguments& arguments) {
  if (!arguments.has("all")) return {bench_size(arguments, "size")};
  if (arguments.has("size")) throw InputError("give either -a or -s");
  std::vector<std::optional<Bytes>> sizes;
  for (Bytes size = 2; size <= 8 * kMiB; size *= 2) sizes.emplace_back(size);
  return sizes;
}

double metric_of(const Results& results, const std::string& name) {
  return std::ranges::find(results.workloads.front().metrics, name, &Metric::name)->value.value();
}

int run_perftest(const Arguments& arguments) {
  const std::string test = test_from(arguments.operands[0]);
  const std::vector<std::optional<Bytes>> sizes = sizes_from(arguments);
  const std::vector<Column> columns =
      columns_of(test == "write_lat", arguments.has("report_gbits"));
  BenchScenario scenario = scenario_of(arguments, test);
  std::string head = fmt::format(" {:<10} {:<11}", "#bytes", "#iterations");
  for (const Column& column : columns) head += "    " + column.heading;
  const std::string rule = std::string(head.size() + 1, '-') + "\n";

  Json json{{"test", test}};
  for (const std::optional<Bytes>& size : sizes) {
    if (size) scenario.set_workload("size", std::to_string(*size), "--size");
    const Results results = scenario.run();
    const auto bytes = static_cast<Bytes>(metric_of(results, "message_bytes"));
    const auto iterations = static_cast<std::int64_t>(metric_of(results, "messages"));
    std::string text;
    if (!json.contains("rows")) {
      const FlowRow& flow = results.flows.front();
      json["src"] = flow.src;
      json["dst"] = flow.dst;
      text = fmt::format("{0} RDMA_Write {1} Test, simulated from {2} to {3}\n{0}{4}\n", rule,
                         test == "write_lat" ? "Latency" : "BW", results.nodes[flow.src].name,
                         results.nodes[flow.dst].name, head);
    }
    Json& row = json["rows"].emplace_back(Json{{"size", bytes}, {"iterations", iterations}});
    std::string line = fmt::format(" {:<10} {:<11}", bytes, iterations);
    for (const Column& column : columns) {
      const double value = metric_of(results, column.metric);
      std::string pointer = "/" + column.metric;
      std::ranges::replace(pointer, '.', '/');
      row[Json::json_pointer(pointer)] = value;
      line += fmt::format("    {:<{}.{}f}", value / column.unit, column.heading.size(),
                          column.decimals);
    }
    if (!arguments.has("json")) std::cout << text << ' ' << trim(line) << '\n' << std::flush;
  }
  std::cout << (arguments.has("json") ? json.dump(2) + "\n" : rule);
  return kExitSuccess;
}

}  // namespace

Command perftest_command() {
  return {.name = "perftest",
          .help = "Print the table of ib_write_bw or ib_write_lat for a scenario or preset",
          .operands = "write_bw|write_lat SCENARIO",
          .least_operands = 2,
          .most_operands = 2,
          .options = bench_options({
              {"size,s", "SIZE", "Of a message; by default 64K, or 2 for write_lat"},
              {"all,a", "", "Run the sizes from 2 to 8M"},
              {"iters,n", "N",
               "Messages of each queue pair; by default 5000, or 1000 for write_lat, and fewer of "
               "large sizes"},
              {"tx-depth,t", "N", "Messages that a queue pair may have under way; by default 128"},
              {"qp,q", "N", "Queue pairs; by default 1"},
              {"src", "HOST", "The client; by default the first host"},
              {"dst", "HOST", "The server; by default the next host on its rail"},
              {"report_gbits", "", "Print Gb/s in place of MiB/s"},
          }),
          .run = [](const Arguments& arguments) { return run_benchmark(run_perftest, arguments); }};
}

}  // namespace netweave
