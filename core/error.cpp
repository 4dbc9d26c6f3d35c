#include "core/error.hpp"

#include <algorithm>
#include <numeric>

#include "core/format.hpp"
#include "core/text.hpp"

namespace netweave {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

Location Location::in(std::string source, int line) {
  return {std::make_shared<const std::string>(std::move(source)), line};
}

std::string Location::describe(std::string_view message) const {
  // Text from a web page or a word processor, which a message would quote without a visible fault.
  const char* hint = message.find("\u00a0") == std::string_view::npos
                         ? ""
                         : " (it has a no-break space; type a plain one)";
  if (!source) return fmt::format("{}{}", message, hint);
  if (line == 0) return fmt::format("{}: {}{}", *source, message, hint);
  return fmt::format("{}:{}: {}{}", *source, line, message, hint);
}

std::string suggest(std::string_view word, const std::vector<std::string>& known) {
  const std::string lowered = lower_case(word);
  const std::string* nearest = nullptr;
  std::size_t least = std::min((word.size() / 3) + 2, word.size());
  for (const std::string& candidate : known) {
    const std::size_t distance = edit_distance(lowered, lower_case(candidate));
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  if (nearest != nullptr) return fmt::format("did you mean '{}'?", *nearest);
  return known.empty() ? "none is accepted here" : "use one of: " + join(known, ", ");
}

}  // namespace netweave
