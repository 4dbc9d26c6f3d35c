#include "tools/sweep/amount.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/quantity.hpp"

namespace netweave::sweep {
namespace {

constexpr double kLargest = 1e18;
constexpr Amount::Dimension kSize{1, 0, 0, 0};

std::string format_plain(double value) {
  const bool is_whole = value == std::floor(value);
  return is_whole ? std::to_string(std::llround(value)) : fmt::format("{:.12g}", value);
}

template <auto Parse>
double parsed(std::string_view text) {
  return static_cast<double>(Parse(text));
}

template <auto Format>
std::string rounded(double value) {
  return Format(std::llround(value));
}

struct Kind {
  Amount::Dimension dimension;
  std::string_view units;
  double per_value;  // of these units
  double (*parse)(std::string_view);
  std::string (*format)(double);
};

// Only the first that accepts a text counts, so depths that come this far are in bdp.
constexpr auto kKinds = std::to_array<Kind>({
    {{}, "1", 1, parse_number, format_plain},
    {kSize, "bytes", 1, parsed<parse_size>, rounded<format_size>},
    {{0, 1, 0, 0}, "ps", 1, parsed<parse_time>, rounded<format_time>},
    {{1, -1, 0, 0}, "bit/s", 8e12, parsed<parse_rate>, rounded<format_rate>},
    {{0, 0, 1, 0}, "mm", 1, parsed<parse_length>, rounded<format_length>},
    {{0, 0, 0, 1},
     "bdp",
     1,
     [](std::string_view text) { return parse_depth(text).amount; },
     [](double value) { return format_plain(value) + "bdp"; }},
});

const Kind& kind_of(const Amount& amount) {
  const auto* found = std::ranges::find(kKinds, amount.dimension, &Kind::dimension);
  if (found == kKinds.end()) throw ValueError("the units give no size, time, rate or length");
  return *found;
}

}  // namespace

double Amount::magnitude() const {
  const double factor = kind_of(*this).per_value;
  return factor == 1 ? value : std::round(value * factor);
}

std::string Amount::units() const { return std::string(kind_of(*this).units); }

std::string Amount::text() const {
  if (!(std::abs(magnitude()) <= kLargest)) throw ValueError("the value is too large or undefined");
  if (value < 0 && !is_plain()) throw ValueError("the quantity is negative");
  return kind_of(*this).format(magnitude());
}

std::optional<Amount> parse_amount(std::string_view text) {
  if (text.find_first_of("0123456789") == std::string_view::npos) return std::nullopt;
  for (const Kind& kind : kKinds) {
    try {
      return Amount{kind.parse(text) / kind.per_value, kind.dimension};
    } catch (const ValueError&) {
      continue;
    }
  }
  return std::nullopt;
}

std::optional<Amount::Dimension> shared_dimension(const Amount& one, const Amount& other) {
  const auto fits = [](const Amount& bare, const Amount& quantity) {
    return bare.is_plain() && (bare.value == 0 || quantity.dimension == kSize);
  };
  if (one.dimension == other.dimension || fits(other, one)) return one.dimension;
  return fits(one, other) ? std::optional(other.dimension) : std::nullopt;
}

bool is_close(double one, double other) {
  if (std::isinf(one) || std::isinf(other)) return one == other;
  return std::abs(one - other) <= 1e-13 * std::max(std::abs(one), std::abs(other));
}

}  // namespace netweave::sweep
