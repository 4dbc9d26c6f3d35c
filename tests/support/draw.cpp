#include "tests/support/draw.hpp"

#include <stdexcept>
#include <vector>

#include "core/registry.hpp"

namespace netweave::test {

std::string Draw::fill(std::string_view pattern) {
  constexpr std::string_view kInputs = "$inputs";
  std::vector<std::vector<std::string>> open{{""}};
  for (const char letter : pattern) {
    if (letter == '<') {
      open.push_back({""});
    } else if (letter == '|') {
      open.back().emplace_back();
    } else if (letter == '>') {
      const std::string chosen = open.back()[below(open.back().size())];
      open.pop_back();
      open.back().back() += chosen;
    } else {
      open.back().back() += letter;
    }
  }
  std::string text = open.back().back();
  if (const std::size_t at = text.find(kInputs); at != std::string::npos) {
    text.replace(at, kInputs.size(), NETWEAVE_SOURCE_DIR "/tests/support/inputs");
  }
  return text;
}

std::string Draw::kind_of(std::string_view category) {
  auto models = registry::models(category);
  std::erase_if(models, [](const Model* model) { return model->kind.starts_with("test_"); });
  return std::string(models[below(models.size())]->kind);
}

const std::string& pattern_for(const Patterns& patterns, const std::string& kind) {
  const auto found = patterns.find(kind);
  if (found == patterns.end()) {
    throw std::logic_error("random scenarios have no pattern for the kind " + kind);
  }
  return found->second;
}

}  // namespace netweave::test
