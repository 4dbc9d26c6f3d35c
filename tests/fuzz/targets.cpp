// libFuzzer's entry to each parser; the variable FUZZ_TARGET names one, as corpus/ does. An
// InputError is the right answer to bad input, so anything else that ends a call is a find.
// The targets pass over sweeps of over 100 points, files of over 1,000 nodes or ranks, and inputs
// that could name a file outside their scratch folder.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "collectives/algorithms/msccl_schedule.hpp"
#include "core/format.hpp"
#include "core/io/yaml.hpp"
#include "core/quantity.hpp"
#include "core/text.hpp"
#include "net/fabric_plan.hpp"
#include "net/topologies/blueprint.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/summary/expectations.hpp"
#include "tests/support/ideal_network.hpp"
#include "tools/bench/nccl_log.hpp"
#include "tools/import/astra_files.hpp"
#include "tools/import/importers.hpp"
#include "tools/sweep/expression.hpp"
#include "tools/sweep/points.hpp"
#include "workloads/flows/size_distribution.hpp"
#include "workloads/models/shape.hpp"
#include "workloads/serving/requests.hpp"
#include "workloads/traces/chakra_groups.hpp"
#include "workloads/traces/readers.hpp"
#include "workloads/workload.hpp"

namespace netweave {
namespace {

namespace fs = std::filesystem;
using Target = void (*)(const std::string& text);

constexpr const char* kSmallScenario =
    "topology: {kind: star, hosts: 4}\nworkloads: [{kind: permutation, size: 1KB}]\n";

// The working directory while a target runs, so that a path in its input finds only our files.
class Scratch {
 public:
  Scratch() {
    std::string name = fs::temp_directory_path() / "netweave-fuzz-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
    folder_ = name;
  }
  ~Scratch() { fs::remove_all(folder_); }

  void run(Target target, const std::string& text) const {
    const fs::path before = fs::current_path();
    fs::current_path(folder_);
    try {
      target(text);
    } catch (const InputError& error) {
      if (*error.what() == '\0') throw;
    }
    fs::current_path(before);
  }

 private:
  fs::path folder_;
};

std::string saved(std::string_view text, const std::string& name = "input") {
  std::ofstream(name, std::ios::binary) << text;
  return name;
}

// Of formats that name files. Without a slash they stay in the scratch folder.
bool leaves_the_folder(const std::string& text) {
  for (std::size_t at = text.find('/'); at != std::string::npos; at = text.find('/', at + 1)) {
    if (at == 0 || text.compare(at - 1, 3, "b/s") != 0) return true;
  }
  return text.find('\\') != std::string::npos;  // YAML can escape a slash
}

// One input may hold several texts, with a line of "====" between them.
std::vector<std::string> parts_of(std::string_view text) {
  constexpr std::string_view kBetween = "\n====\n";
  std::vector<std::string> parts;
  for (std::size_t end = 0; end != std::string_view::npos;) {
    end = text.find(kBetween);
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), parts.back().size() + kBetween.size()));
  }
  return parts;
}

// Resolving takes longer than most readers do, so it is done once, and the findings are emptied.
const Settings& settings_of(const std::string& yaml, std::string_view section) {
  static std::map<std::string, Settings> all;
  if (!all.contains(yaml)) all.emplace(yaml, Settings(parse_yaml(yaml, {}), section));
  const_cast<Findings&>(all.at(yaml).findings()) = {};
  return all.at(yaml);
}

template <auto Parse, auto Format = nullptr>
void try_quantity(const std::string& text) {
  decltype(Parse(text)) value{};
  try {
    value = Parse(text);
  } catch (const ValueError&) {
    return;
  }
  if constexpr (!std::is_null_pointer_v<decltype(Format)>) {
    // Beyond this, a double no longer holds every digit.
    constexpr std::int64_t kLargestExact = 1'000'000'000'000'000;
    if (value < kLargestExact && Parse(Format(value)) != value)
      throw std::logic_error("it is not read as it was written: " + Format(value));
  }
}

void quantity(const std::string& text) {
  try_quantity<parse_number>(text);
  try_quantity<parse_integer>(text);
  try_quantity<parse_flag>(text);
  try_quantity<parse_depth>(text);
  try_quantity<parse_size, format_size>(text);
  try_quantity<parse_time, format_time>(text);
  try_quantity<parse_rate, format_rate>(text);
  try_quantity<parse_length, format_length>(text);
}

void yaml(const std::string& text) { to_yaml(parse_yaml(text, Location::in("input"))); }

// A scenario, the file `base` that it may extend, and then arguments of --set.
void scenario(const std::string& text) {
  if (leaves_the_folder(text)) return;
  std::vector<std::string> parts = parts_of(text);
  parts.resize(std::max<std::size_t>(parts.size(), 2));
  saved(parts[1], "base");
  load_scenario(saved(parts[0]), {parts.begin() + 2, parts.end()});
}

void expect(const std::string& text) {
  if (leaves_the_folder(text)) return;
  static const ScenarioSource source = ScenarioSource::from_text(kSmallScenario, {});
  static const Summary summary = summarize(Results());
  const Expectations expectations(source.resolve({{"expect", parse_yaml(text, {})}}), Results());
  if (text.find("workloads") == std::string::npos) std::ignore = expectations.misses(summary);
}

void expression(const std::string& text) {
  sweep::evaluate(text, [](const std::string& name) -> std::string {
    static const std::map<std::string, std::string> kValues{
        {"a", "4"}, {"b.c", "2MB"}, {"$d", "100Gbps"}, {"e", "ring"}, {"f", "1us"}, {"g", "on"}};
    if (!kValues.contains(name)) throw ValueError(name + " has no value");
    return kValues.at(name);
  });
}

void sweep_points(const std::string& text) {
  if (leaves_the_folder(text)) return;
  const ScenarioSource source = ScenarioSource::from_text(kSmallScenario + text, {});
  constexpr double kMostPoints = 100;  // a million are allowed, and take their time
  if (sweep::most_points(source) > kMostPoints) return;
  std::ignore = source.variant(sweep::changes_of(sweep::expand(source).points.back()));
}

void make_workload(const std::string& yaml) {
  test::IdealNetwork network(8, {.servers = {0, 0, 1, 1, 2, 2, 3, 3}});
  settings_of(yaml, "workload").make<WorkloadMaker>(static_cast<Network&>(network));
}

void flows(const std::string& text, std::string_view format) {
  make_workload(fmt::format("{{kind: flows, format: {}, path: {}}}", format, saved(text)));
}

void trace(const std::string& text, std::string_view keys) {
  make_workload(fmt::format("{{kind: trace, {}, path: {}}}", keys, saved(text)));
}

void requests(const std::string& text) {
  std::ignore = read_requests(
      settings_of(fmt::format("{{kind: inference, model: llama3_8b, trace: {}}}", saved(text)),
                  "workload"),
      1);
}

void goal(const std::string& text) {
  // A million ranks are allowed, and take their time.
  if (const auto words = split_words(text); words.size() > 1 && words[0] == "num_ranks") {
    const std::int64_t ranks = parse_integer(words[1]);
    if (ranks > 1000 && ranks <= kMostTraceRanks) return;
  }
  trace(text, "format: goal");
  if (text.find("nic") != std::string::npos) trace(text, "format: goal, rank_is: server");
}

void goal_binary(const std::string& bytes) {
  trace(bytes, "format: goal");
  trace(bytes, "format: goal, rank_is: server");
}

// A file for each rank.
void chakra(const std::string& text) {
  const std::vector<std::string> parts = parts_of(text);
  constexpr std::size_t kMostFiles = 3;
  for (std::size_t rank = 0; rank < kMostFiles; ++rank) {
    const std::string name = fmt::format("t.{}.et", rank);
    fs::remove(name);
    if (rank < parts.size()) saved(parts[rank], name);
  }
  make_workload(fmt::format("{{kind: trace, format: chakra, path: t, control_edges: {}}}",
                            text.size() % 2 == 0 ? "wait" : "ignore"));
}

// The file of groups, and then a metadata node's.
void chakra_groups(const std::string& text) {
  const std::vector<std::string> parts = parts_of(text);
  saved(parts.front());
  ChakraGroups groups(settings_of("{kind: trace, path: t, groups: input}", "workload"), 8);
  groups.add_metadata(parts.back());
  for (const std::string name : {"0", "1", "2"}) {
    std::ignore = groups.copies(name);
    std::ignore = groups.members(name, {0, 1});
  }
}

void model_config(const std::string& text) {
  read_shape(settings_of(fmt::format("{{config: {}}}", saved(text)), "model"));
}

void cdf(const std::string& text) {
  saved(text);
  const SizeDistribution sizes(
      settings_of("{kind: poisson, sizes: input, load: 0.5, duration: 1ms}", "workload"), "sizes");
  for (const double share : {0.0, 0.5, 0.999999}) std::ignore = sizes.quantile(share);
}

void topology(const std::string& text, std::string_view format, std::string_view keys = "") {
  // Millions of nodes are allowed, and take their time.
  const std::vector<std::string_view> words = split_words(text);
  const bool is_counted = format == "hpcc" || format == "simai";
  if (is_counted && !words.empty()) {
    const std::int64_t nodes = parse_integer(words.front());
    if (nodes > 1000 && nodes <= kMostNodes) return;
  }
  const Settings& settings = settings_of(
      fmt::format("{{kind: file, format: {}, path: {}{}}}", format, saved(text), keys), "topology");
  if (settings.make<TopologyMaker>().cables.size() <= 200)
    const FabricPlan plan(settings, settings_of("{}", "switch"));
}

void msccl(const std::string& text) { verify(read_msccl(TextFile(saved(text)))); }

void nccl_log(const std::string& text) { read_nccl_log(saved(text), Operation::all_reduce); }

template <ImportedScenario (*Import)(const ImportRequest&)>
void ns3_config(const std::string& text) {
  if (leaves_the_folder(text)) return;
  saved("4 2 3\n2 3\n0 2 100Gbps 1us 0\n1 3 100Gbps 1us 0\n2 3 400Gbps 1us 0\n", "topology.txt");
  saved("1\n0 1 3 100 1000 2.0\n", "flow.txt");
  Import({saved(text)});
}

// A network file, and then perhaps a system file.
void astra(const std::string& text) {
  const std::vector<std::string> parts = parts_of(text);
  ImportRequest request{saved(parts.front(), "network.yml")};
  // A million NPUs are allowed, and take their time.
  const Config network = read_astra_file(request.config);
  double npus = 1;
  for (const auto size : astra_dimensions(astra_list(network, "npus_count")))
    npus *= static_cast<double>(size);
  if (npus > 64) return;
  if (parts.size() > 1) request.system = saved(parts[1], "system.json");
  import_astra(request);
}

Target chosen_target() {
  const std::map<std::string, Target> targets{
      {"aicb", [](const std::string& text) { trace(text, "format: aicb"); }},
      {"astra", astra},
      {"cdf", cdf},
      {"chakra", chakra},
      {"chakra_groups", chakra_groups},
      {"conweave_config", ns3_config<import_conweave>},
      {"expect", expect},
      {"expression", expression},
      {"flows_csv", [](const std::string& text) { flows(text, "csv"); }},
      {"flows_hpcc", [](const std::string& text) { flows(text, "hpcc"); }},
      {"flows_htsim", [](const std::string& text) { flows(text, "htsim"); }},
      {"goal", goal},
      {"goal_binary", goal_binary},
      {"hpcc_config", ns3_config<import_hpcc>},
      {"model_config", model_config},
      {"msccl", msccl},
      {"nccl_log", nccl_log},
      {"quantity", quantity},
      {"requests", requests},
      {"scenario", scenario},
      {"sweep", sweep_points},
      {"topology_graphml", [](const std::string& text) { topology(text, "graphml"); }},
      {"topology_hpcc", [](const std::string& text) { topology(text, "hpcc"); }},
      {"topology_htsim", [](const std::string& text) { topology(text, "htsim"); }},
      {"topology_plain_graphml",
       [](const std::string& text) { topology(text, "graphml", ", hosts_per_switch: 1"); }},
      {"topology_simai", [](const std::string& text) { topology(text, "simai"); }},
      {"yaml", yaml}};
  const char* name = std::getenv("FUZZ_TARGET");
  if (name == nullptr || !targets.contains(name))
    throw std::runtime_error("set FUZZ_TARGET to the name of a folder in tests/fuzz/corpus");
  return targets.at(name);
}

}  // namespace
}  // namespace netweave

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const netweave::Target target = netweave::chosen_target();
  static const netweave::Scratch scratch;
  scratch.run(target, {data, size});
  return 0;
}
