#include "net/switch/overrides.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "core/format.hpp"

namespace netweave {
namespace {

const SectionRegistration section{{
    .name = "override",
    .help = "What differs from the section `switch` and its tiers, for some switches or from some "
            "time on.",
    .parameters =
        {
            {"switches", Type::text, "auto",
             "Their names, in which * matches anything; auto is all", "", true},
            {"at", Type::time, "0",
             "When it takes effect; only ecn, threshold and scheduler can change during a run"},
            {"set", Type::any, "", "Keys of the section `switch`, as {ecn: {kmin: 100KB}}"},
        },
}};

std::vector<NodeId> chosen_by(const Settings& item, const Topology& network) {
  if (!item.has("switches")) return fabric_switches(network);
  try {
    return switches_called(item.texts("switches"), network);
  } catch (const ValueError& error) {
    item.fail("switches", error.what());
  }
}

}  // namespace

std::vector<NodeId> fabric_switches(const Topology& network) {
  std::vector<NodeId> all;
  for (NodeId node = 0; node < network.nodes().size(); ++node) {
    if (!network.is_host(node) && network.nodes()[node].server == kNoId) all.push_back(node);
  }
  return all;
}

std::vector<NodeId> switches_called(std::span<const std::string> patterns,
                                    const Topology& network) {
  const std::vector<NodeId> all = fabric_switches(network);
  std::vector<NodeId> chosen;
  for (const std::string& pattern : patterns) {
    const std::size_t before = chosen.size();
    std::ranges::copy_if(all, std::back_inserter(chosen), [&](NodeId node) {
      return network.name(node) == pattern ||
             fnmatch(pattern.c_str(), network.name(node).c_str(), 0) == 0;
    });
    if (chosen.size() == before)
      throw ValueError(fmt::format("no switch outside the servers is called '{}'", pattern));
  }
  if (chosen.empty()) throw ValueError("names no switch");
  std::ranges::sort(chosen);
  chosen.erase(std::ranges::unique(chosen).begin(), chosen.end());
  return chosen;
}

void check_changeable(const Config& keys) {
  for (const Config& key : keys.children) {
    if (key.key == "ecn" || key.key == "threshold" || key.key == "scheduler") continue;
    throw InputError(key.where, fmt::format("switch.{} cannot change during a run; only ecn, "
                                            "threshold and scheduler can",
                                            key.key));
  }
}

std::vector<SwitchOverride> read_overrides(const Settings& switches, const Topology& network) {
  std::vector<SwitchOverride> all;
  for (const Settings& item : switches.sections("overrides")) {
    const Config& keys = item.raw("set");
    const auto is_dotted = [](const Config& key) { return key.key.find('.') != std::string::npos; };
    if (!keys.is_map() || std::ranges::any_of(keys.children, is_dotted))
      item.fail("set", "expected keys of a switch, as {ecn: {kmin: 100KB}}");
    for (const char* key : {"tiers", "overrides", "architecture"}) {
      if (keys.find(key) != nullptr) item.fail("set", fmt::format("cannot have {}", key));
    }
    if (item.time("at") > 0) check_changeable(keys);
    all.push_back({item.time("at"), chosen_by(item, network), keys});
  }
  std::ranges::stable_sort(all, {}, &SwitchOverride::at);
  return all;
}

}  // namespace netweave
