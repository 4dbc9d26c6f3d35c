#include "sim/scenario/scenario.hpp"

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <optional>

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

std::vector<ScenarioChange> parse_overrides(const std::vector<std::string>& texts) {
  std::vector<ScenarioChange> overrides(texts.size());
  std::ranges::transform(texts, overrides.begin(), parse_override);
  return overrides;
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
  using Map = std::map<std::string, std::string>;

  Texts(Map texts, Map paths) : texts_(std::move(texts)), paths_(std::move(paths)) {}

  // A name keeps its first meaning, even if the file is then removed or a link to it is changed.
  std::optional<std::string> find(const Config& name) {
    const std::string key = name.where.describe(name.text);
    const std::scoped_lock lock(mutex_);
    if (!paths_.contains(key)) {
      const std::string path = absolute_path(name);
      if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return std::nullopt;
      paths_.emplace(key, path);
    }
    return paths_.at(key);
  }

  std::string read(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    if (!texts_.contains(path)) texts_.emplace(path, TextFile(path).text());
    return texts_.at(path);
  }

  Map all() {
    const std::scoped_lock lock(mutex_);
    return texts_;
  }

  Map paths() {
    const std::scoped_lock lock(mutex_);
    return paths_;
  }

 private:
  std::mutex mutex_;
  Map texts_;
  Map paths_;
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
    const std::optional<std::string> path = texts_.find(parent);
    if (!path) {
      fail(parent, fmt::format("'{}' is no preset, and there is no file {}; {}", parent.text,
                               absolute_path(parent), suggest(parent.text, names)));
    }
    enter(parent, texts_.read(*path), Location::in(*path), stack);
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

ScenarioSource::ScenarioSource(Snapshot snapshot)
    : identity_(std::move(snapshot.identity)),
      origin_(std::move(snapshot.origin)),
      texts_(std::make_shared<Texts>(std::move(snapshot.texts), std::move(snapshot.paths))),
      top_(parse_layer(texts_->read(identity_), origin_)),
      overrides_(std::move(snapshot.overrides)) {
  stack_ = std::make_shared<const LayerStack>(layered({}));
  whole_ = stack_->scenario();
}

ScenarioSource ScenarioSource::from_file(const std::string& path,
                                         const std::vector<std::string>& overrides) {
  const TextFile file(path);
  const std::string identity = absolute_path(Config::scalar(path));
  return ScenarioSource(
      {identity, file.at(0), parse_overrides(overrides), {{identity, file.text()}}});
}

ScenarioSource ScenarioSource::from_text(const std::string& yaml,
                                         const std::vector<std::string>& overrides) {
  const std::string identity = "scenario";
  return ScenarioSource(
      {identity, Location::in(identity), parse_overrides(overrides), {{identity, yaml}}});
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

ScenarioSource::Snapshot ScenarioSource::snapshot() const {
  return {identity_, origin_, overrides_, texts_->all(), texts_->paths()};
}

Settings load_scenario(const std::string& path, const std::vector<std::string>& overrides) {
  return ScenarioSource::from_file(path, overrides).resolve_whole();
}

Settings parse_scenario(const std::string& yaml, const std::vector<std::string>& overrides) {
  return ScenarioSource::from_text(yaml, overrides).resolve_whole();
}

}  // namespace netweave
