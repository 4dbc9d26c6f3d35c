// The compiled half of scripts/netweave/simulation.py, which is its only user.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "app/commands/scenario_options.hpp"
#include "app/plugins/load.hpp"
#include "core/io/file_guard.hpp"
#include "core/io/yaml.hpp"
#include "core/quantity.hpp"
#include "net/topology.hpp"
#include "sim/live_network.hpp"
#include "sim/pipeline.hpp"
#include "sim/result/result_source.hpp"
#include "sim/summary/json.hpp"

namespace netweave {
namespace {

namespace nb = nanobind;
using Words = std::vector<std::string>;

nb::bytes raw(const std::vector<std::int64_t>& column) {
  return nb::bytes(column.data(), column.size() * sizeof(std::int64_t));
}

nb::dict raw(const Columns& columns) {
  nb::dict all;
  for (const auto& [name, column] : columns) all[name.c_str()] = raw(column);
  return all;
}

// `scenario` is YAML if `is_text`, and otherwise what the command line would take.
Settings resolved(const std::string& scenario, bool is_text, const Words& changes,
                  const Words& plugins) {
  load_plugins(plugins, Log(Log::Level::warning));
  if (is_text) return parse_scenario(scenario, changes);
  return scenario_from({.operands = {scenario}, .options = {{"set", changes}}});
}

// Python's lock is held throughout, since neither the registry nor HDF5 may be used by two threads.
class SteppedRun {
 public:
  SteppedRun(const std::string& scenario, bool is_text, const Words& changes, const Words& plugins,
             const std::optional<std::string>& output, int threads)
      : scenario_(resolved(scenario, is_text, changes, plugins)),
        pipeline_(scenario_, RunPipeline::Clock::now(), {}, threads),
        simulation_(pipeline_.start({threads, output, raise_for_signal})) {
    guard_.reset();
  }

  bool advance(Time until) { return simulation_.advance(until); }
  [[nodiscard]] Time now() const { return simulation_.now(); }
  [[nodiscard]] Bytes delivered_bytes() const { return simulation_.delivered_bytes(); }
  [[nodiscard]] Words warnings() const { return scenario_.findings().warnings; }

  [[nodiscard]] Words nodes() const {
    Words names;
    for (const NodeSpec& node : simulation_.topology().nodes()) names.push_back(node.name);
    return names;
  }
  nb::dict links() { return raw(network().links(now())); }
  nb::dict flows() { return raw(network().flows()); }
  nb::dict counters() {
    network();  // the flow engine's would all be zero
    nb::dict all;
    for (const auto& counter : simulation_.outputs().counters)
      all[counter.output.key.c_str()] = raw(counter.by_node);
    return all;
  }

  void limit_rate(std::int64_t flow, Rate rate) {
    network().limit_rate(flow, rate, now());
    is_changed_ = true;
  }

  void change_switches(const std::optional<Words>& names, const std::string& yaml) {
    network().change_switches(names, parse_yaml(yaml, Location::in("set_switch")), now());
    is_changed_ = true;
  }

  std::string finish() {
    Words warnings;
    if (is_changed_) warnings.emplace_back(kChangedByPython);
    const RunOutcome outcome = pipeline_.finish(warnings);
    if (outcome.write_error) throw InputError(*outcome.write_error);
    return summary_json(scenario_, outcome.results, outcome.summary, outcome.misses,
                        outcome.result_path);
  }

 private:
  static bool raise_for_signal(const Progress& /*progress*/) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    return true;
  }

  LiveNetwork& network() {
    return network_ ? *network_ : network_.emplace(simulation_.live_engine());
  }

  // It keeps the output from replacing an input. Only one may live at a time.
  std::optional<FileGuard> guard_{std::in_place};
  Settings scenario_;
  RunPipeline pipeline_;
  Simulation& simulation_;
  std::optional<LiveNetwork> network_;
  bool is_changed_ = false;
};

void raise_input_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    const nb::object type = nb::module_::import_("netweave.errors").attr("InputError");
    PyErr_Format(type.ptr(), "%s", error.what());  // which replaces bytes that are not UTF-8
  }
}

void define(nb::module_& module) {
  nb::register_exception_translator(raise_input_error);
  module.def("parse_time", [](const std::string& text) { return parse_time(text); });
  module.def("parse_rate", [](const std::string& text) { return parse_rate(text); });
  nb::class_<SteppedRun>(module, "SteppedRun")
      .def(nb::init<const std::string&, bool, const Words&, const Words&,
                    const std::optional<std::string>&, int>())
      .def("advance", &SteppedRun::advance)
      .def("now", &SteppedRun::now)
      .def("delivered_bytes", &SteppedRun::delivered_bytes)
      .def("warnings", &SteppedRun::warnings)
      .def("nodes", &SteppedRun::nodes)
      .def("links", &SteppedRun::links)
      .def("flows", &SteppedRun::flows)
      .def("counters", &SteppedRun::counters)
      .def("limit_rate", &SteppedRun::limit_rate)
      .def("change_switches", &SteppedRun::change_switches, nb::arg("names").none(),
           nb::arg("yaml"))
      .def("finish", &SteppedRun::finish);
}

}  // namespace
}  // namespace netweave

NB_MODULE(_netweave, module) { netweave::define(module); }
