#include "core/io/yaml.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "core/format.hpp"

namespace netweave {
namespace {

constexpr int kDeepestNesting = 64;
constexpr std::size_t kMostValuesFromAliases = 1'000'000;

class Converter {
 public:
  // Text alone makes at most two values a character; any more come from aliases.
  Converter(Location origin, bool number_lines, std::size_t text_size)
      : origin_(std::move(origin)),
        number_lines_(number_lines),
        values_left_((2 * text_size) + kMostValuesFromAliases) {}

  [[nodiscard]] Location at(const YAML::Mark& mark) const {
    return number_lines_ && !mark.is_null() ? origin_.at_line(mark.line + 1) : origin_;
  }

  Config convert(const YAML::Node& node, int depth) {
    const Location where = at(node.Mark());
    if (depth > kDeepestNesting) {
      throw InputError(where, fmt::format("nested deeper than the limit of {}", kDeepestNesting));
    }
    if (values_left_-- == 0) {
      throw InputError(where, fmt::format("aliases expand beyond the limit of {} values",
                                          kMostValuesFromAliases));
    }
    if (node.IsScalar()) return Config::scalar(node.Scalar(), where);
    if (node.IsMap()) return convert_map(node, depth);
    Config result = Config::list(where);
    if (!node.IsSequence()) result.shape = Config::Shape::null;
    for (const auto& item : node) result.children.push_back(convert(item, depth + 1));
    return result;
  }

 private:
  Config convert_map(const YAML::Node& node, int depth) {
    Config result = Config::map(at(node.Mark()));
    std::set<std::string> keys;
    std::vector<Config> merged;
    for (const auto& entry : node) {
      const Location where = at(entry.first.Mark());
      if (!entry.first.IsScalar()) throw InputError(where, "a key must be a plain word");
      Config value = convert(entry.second, depth + 1);
      value.key = entry.first.Scalar();
      value.where = where;
      if (!keys.insert(value.key).second) {
        throw InputError(where, fmt::format("key '{}' is repeated; keep one", value.key));
      }
      if (value.key != "<<") {
        result.children.push_back(std::move(value));
      } else {
        merged = value.is_list() ? std::move(value.children) : std::vector{std::move(value)};
      }
    }
    for (Config& source : merged) {
      if (!source.is_map()) throw InputError(source.where, "'<<' takes a map or a list of maps");
      for (Config& child : source.children) {
        if (keys.insert(child.key).second) result.children.push_back(std::move(child));
      }
    }
    return result;
  }

  Location origin_;
  bool number_lines_;
  std::size_t values_left_;
};

void emit(YAML::Emitter& out, const Config& config, bool is_root) {
  if (config.is_null()) {
    out << YAML::Null;
    return;
  }
  if (config.is_scalar()) {
    out << config.text;
    return;
  }
  constexpr std::size_t kMostKeysOnALine = 5;
  const bool is_flat = std::ranges::all_of(config.children, &Config::is_scalar);
  if (!is_root && is_flat && (config.is_list() || config.children.size() <= kMostKeysOnALine)) {
    out << YAML::Flow;
  }
  out << (config.is_map() ? YAML::BeginMap : YAML::BeginSeq);
  for (const Config& child : config.children) {
    if (config.is_map()) out << YAML::Key << child.key << YAML::Value;
    emit(out, child, false);
  }
  out << (config.is_map() ? YAML::EndMap : YAML::EndSeq);
}

}  // namespace

Config parse_yaml(const std::string& text, const Location& origin, bool number_lines) {
  Converter converter(origin, number_lines, text.size());
  try {
    std::vector<YAML::Node> documents = YAML::LoadAll(text);
    while (!documents.empty() && documents.back().IsNull()) documents.pop_back();
    if (documents.size() > 1) {
      throw InputError(converter.at(documents[1].Mark()),
                       "a second YAML document starts here; keep one to a file");
    }
    Config config = converter.convert(documents.empty() ? YAML::Node() : documents.front(), 0);
    return config;
  } catch (const YAML::Exception& error) {
    const bool has_tabs = text.find("\n\t") != std::string::npos;
    throw InputError(converter.at(error.mark),
                     fmt::format("not valid YAML: {}{}", error.msg,
                                 has_tabs ? "; indent with spaces, not tabs" : ""));
  }
}

std::string to_yaml(const Config& config) {
  YAML::Emitter out;
  emit(out, config, true);
  return std::string(out.c_str()) + "\n";
}

}  // namespace netweave
