#include "sim/scenario/resolved_form.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "core/io/yaml.hpp"
#include "core/place.hpp"
#include "core/resolve.hpp"
#include "sim/scenario/presets.hpp"

namespace netweave {
namespace {

// What the presets have at one path.
using PresetValues = std::vector<const Config*>;

const std::vector<Config>& preset_layers() {
  static const std::vector<Config> layers = [] {
    std::vector<Config> all;
    for (const Preset& preset : presets()) all.push_back(parse_yaml(std::string(preset.yaml), {}));
    return all;
  }();
  return layers;
}

PresetValues values_under(const PresetValues& preset_values, std::string_view key) {
  PresetValues under;
  for (const Config* preset_value : preset_values) {
    if (const Config* value = find_path(*preset_value, key)) under.push_back(value);
  }
  return under;
}

bool are_equal_numbers(std::string_view one, std::string_view other) {
  const auto number_in = [](std::string_view text) -> std::optional<double> {
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
    return value;
  };
  return number_in(one) && number_in(one) == number_in(other);
}

// YAML 1.1, as Python reads and writes it, turns off into false, and 0.80 into 0.8.
bool is_same(const Config& one, const Config& other) {
  return one.shape == other.shape &&
         (one.text == other.text || (says_off(one) && says_off(other)) ||
          are_equal_numbers(one.text, other.text)) &&
         std::ranges::equal(one.children, other.children, is_same);
}

// `usual` is the default of the section that holds the key.
Config default_of(std::string_view key, const Config& section, const Config& usual,
                  const Parameter& place) {
  if (key == "kind") {
    const Model* model = model_of(usual, place);
    return model == nullptr ? Config{} : Config::scalar(std::string(model->kind));
  }
  if (const Config* given = usual.find(key)) return *given;
  return fallback_of(place_of(section, place, key), {});
}

void restore(Config& value, const Parameter& place, const Config& usual,
             const PresetValues& preset_values) {
  const auto matches = [&](const Config* preset_value) { return is_same(value, *preset_value); };
  if (place.type != Type::section || value.children.empty()) {
    if (is_same(value, usual)) {
      value.where.author = Author::fallback;
    } else if (std::ranges::any_of(preset_values, matches)) {
      value.where.author = Author::preset;
    }
    return;
  }
  for (Config& child : value.children) {
    if (value.is_list()) {
      restore(child, place_of_items(place), {}, {});
    } else {
      restore(child, place_of(value, place, child.key), default_of(child.key, value, usual, place),
              values_under(preset_values, child.key));
    }
  }
}

}  // namespace

bool is_resolved(const Config& scenario) {
  // Every version of netweave writes all these keys, and no person does.
  const auto keys = {"signal_delay", "reconvergence", "telemetry", "probes", "reuse", "cost"};
  return std::ranges::all_of(keys, [&](const char* key) { return scenario.find(key) != nullptr; });
}

void restore_authors(Config& scenario) {
  PresetValues preset_values;
  for (const Config& layer : preset_layers()) preset_values.push_back(&layer);
  restore(scenario, place_holding("scenario"), {}, preset_values);
}

}  // namespace netweave
