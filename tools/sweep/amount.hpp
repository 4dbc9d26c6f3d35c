#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace netweave::sweep {

// A number or a quantity of any kind, for arithmetic on values whose key is not known.
struct Amount {
  // The powers of bytes, picoseconds, millimetres and bandwidth-delay products.
  using Dimension = std::array<int, 4>;

  double value = 0;
  Dimension dimension = {};

  [[nodiscard]] bool is_plain() const { return dimension == Dimension{}; }
  // In the units of a result file, which `units` names.
  [[nodiscard]] double magnitude() const;
  [[nodiscard]] std::string units() const;
  // As a scenario would write it. Throws a ValueError where no key could take it.
  [[nodiscard]] std::string text() const;
};

// Empty for what is no number or quantity.
std::optional<Amount> parse_amount(std::string_view text);

// What two amounts share, where a bare number may be a size and 0 may be anything. Empty otherwise.
std::optional<Amount::Dimension> shared_dimension(const Amount& one, const Amount& other);

// Whether they differ by rounding errors at most.
bool is_close(double one, double other);

}  // namespace netweave::sweep
