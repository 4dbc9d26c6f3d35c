#include "collectives/call.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace netweave {

std::string_view name_of(Operation op) {
  static const std::vector<std::string_view> kNames = split_words(kOperationNames);
  return kNames.at(static_cast<std::size_t>(op));
}

Operation operation_named(std::string_view name) {
  const auto names = split_words(kOperationNames);
  return static_cast<Operation>(std::ranges::find(names, name) - names.begin());
}

}  // namespace netweave
