#include "sim/scenario/scenario.hpp"

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "core/format.hpp"
#include "core/io/text_file.hpp"
#include "core/io/yaml.hpp"
#include "core/merge.hpp"
#include "core/resolve.hpp"
#include "core/text.hpp"
#include "sim/scenario/idle_keys.hpp"
#include "sim/scenario/layer_stack.hpp"
#include "sim/scenario/presets.hpp"
#include "sim/scenario/resolve_merged.hpp"

namespace netweave {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kScenarioSection = "scenario";
constexpr int kMostLayers = 256;

ScenarioChange parse_override(const std::string& text) {
  Location where = Location::in("--set " + text);
  where.author = Author::command_line;
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || trim(text.substr(equals + 1)).empty()) {
    throw InputError(where, "expected KEY=VALUE, as in workloads.0.size=4MiB; null unsets a key");
  }
  return {std::string(trim(std::string_view(text).substr(0, equals))),
          parse_yaml(text.substr(equals + 1), where, false)};
}

Config parse_layer(const std::string& yaml, const Location& origin) {
  Config layer = parse_yaml(yaml, origin);
  if (layer.is_null()) return Config::map(origin);
  if (!layer.is_map()) {
    throw InputError(layer.where,
                     "a scenario is a map of 'key: value' pairs, such as topology and workloads");
  }
  return layer;
}

bool is_under(std::string_view path, std::string_view key) {
  return path.substr(0, path.find('.')) == key;
}

bool changes_layers(const ScenarioChange& change) { return is_under(change.path, "extends"); }

Settings resolve_stack(const LayerStack& stack) {
  Settings scenario = resolve_merged(stack.scenario());
  for (const LostKey& key : stack.lost())
    warn_of_no_effect(scenario, key.value.where, key.path, key.cause);
  return scenario;
}

}  // namespace

class ScenarioSource::Texts {
 public:
  Texts(const std::string& identity, const std::string& yaml) : texts_{{identity, yaml}} {}

  std::string read(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    if (!texts_.contains(path)) texts_.emplace(path, TextFile(path).text());
    return texts_.at(path);
  }

  std::map<std::string, std::string> all() {
    const std::scoped_lock lock(mutex_);
    return texts_;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> texts_;
};

// Merges a scenario over all that it extends, depth first, so that later wins.
class ScenarioSource::Layers {
 public:
  explicit Layers(Texts& texts) : texts_(texts) {}

  // `identity` is the same however the file is named.
  void add(Config layer, const std::string& identity, LayerStack& stack) {
    chain_.push_back(identity);
    if (const Config* parents = layer.find("extends"); parents != nullptr && !parents->is_null()) {
      for (const Config& parent : parents->is_list() ? parents->children : std::vector{*parents}) {
        extend(parent, stack);
      }
    }
    chain_.pop_back();
    layer.erase("extends");
    stack.add_file(std::move(layer));
  }

 private:
  void extend(const Config& parent, LayerStack& stack) {
    if (!parent.is_scalar()) fail(parent, "expected a preset or a path, or a list of them");
    if (++count_ > kMostLayers) {
      fail(parent, fmt::format("more files than the limit of {}", kMostLayers));
    }
    std::vector<std::string> names;
    for (const Preset& preset : presets()) {
      names.emplace_back(preset.name);
      if (preset.name != lower_case(parent.text)) continue;
      Location origin = Location::in("preset " + names.back());
      origin.author = Author::preset;
      LayerStack own;
      enter(parent, std::string(preset.yaml), origin, own);
      stack.add_preset(own.merged(), *origin.source);
      return;
    }
    const std::string path = absolute_path(parent);
    if (std::error_code ignored; !fs::exists(path, ignored)) {
      fail(parent, fmt::format("'{}' is no preset, and there is no file {}; {}", parent.text, path,
                               suggest(parent.text, names)));
    }
    enter(parent, texts_.read(path), Location::in(path), stack);
  }

  void enter(const Config& parent, const std::string& yaml, const Location& origin,
             LayerStack& stack) {
    const std::string& identity = *origin.source;
    if (const auto first = std::ranges::find(chain_, identity); first != chain_.end()) {
      fail(parent, fmt::format("these extend each other in a cycle: {} -> {}",
                               join({first, chain_.end()}, " -> "), identity));
    }
    add(parse_layer(yaml, origin), identity, stack);
  }

  [[noreturn]] static void fail(const Config& parent, const std::string& message) {
    throw InputError(parent.where, "extends: " + message);
  }

  Texts& texts_;
  std::vector<std::string> chain_;
  int count_ = 0;
};

bool is_study_path(std::string_view path) {
  return is_under(path, "sweep") || is_under(path, "tune");
}

ScenarioSource::ScenarioSource(const std::string& yaml, const Location& origin,
                               std::string identity, const std::vector<std::string>& overrides)
    : identity_(std::move(identity)),
      texts_(std::make_shared<Texts>(identity_, yaml)),
      top_(parse_layer(yaml, origin)) {
  for (const std::string& text : overrides) overrides_.push_back(parse_override(text));
  stack_ = std::make_shared<const LayerStack>(layered({}));
  whole_ = stack_->scenario();
}

ScenarioSource ScenarioSource::from_file(const std::string& path,
                                         const std::vector<std::string>& overrides) {
  const TextFile file(path);
  return {file.text(), file.at(0), absolute_path(Config::scalar(path)), overrides};
}

ScenarioSource ScenarioSource::from_text(const std::string& yaml,
                                         const std::vector<std::string>& overrides) {
  return {yaml, Location::in("scenario"), "scenario", overrides};
}

// Builds the stack of layers. Among `changes`, it applies only those to `extends`.
LayerStack ScenarioSource::layered(const std::vector<ScenarioChange>& changes) const {
  Config top = top_;
  for (const auto* list : {&overrides_, &changes}) {
    for (const ScenarioChange& change : *list) {
      if (changes_layers(change)) merge_at(top, change.path, change.value, kScenarioSection);
    }
  }
  LayerStack stack;
  Layers(*texts_).add(std::move(top), identity_, stack);
  for (const ScenarioChange& change : overrides_) {
    if (!changes_layers(change)) stack.add_override(change);
  }
  return stack;
}

LayerStack ScenarioSource::varied(const std::vector<ScenarioChange>& changes) const {
  std::vector<ScenarioChange> of_keys = changes;
  LayerStack stack = std::erase_if(of_keys, changes_layers) > 0 ? layered(changes) : *stack_;
  stack.remove_studies();
  stack.vary(of_keys);
  return stack;
}

Config ScenarioSource::variant(const std::vector<ScenarioChange>& changes) const {
  return varied(changes).scenario();
}

Settings ScenarioSource::resolve(const std::vector<ScenarioChange>& changes) const {
  return resolve_stack(varied(changes));
}

Settings ScenarioSource::resolve_whole() const { return resolve_stack(*stack_); }

std::map<std::string, std::string> ScenarioSource::texts() const { return texts_->all(); }

Settings load_scenario(const std::string& path, const std::vector<std::string>& overrides) {
  return ScenarioSource::from_file(path, overrides).resolve_whole();
}

Settings parse_scenario(const std::string& yaml, const std::vector<std::string>& overrides) {
  return ScenarioSource::from_text(yaml, overrides).resolve_whole();
}

}  // namespace netweave
