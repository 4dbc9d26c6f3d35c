#include "core/quantity.hpp"

#include <array>
#include <charconv>
#include <optional>
#include <span>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace netweave {
namespace {

struct UnitSuffix {
  std::string_view name;
  std::int64_t scale;
};

constexpr std::int64_t kKilo = 1000;
constexpr std::int64_t kMega = kKilo * kKilo;
constexpr std::int64_t kGiga = kMega * kKilo;
constexpr std::int64_t kTera = kGiga * kKilo;
// Keeps sums of a few quantities inside 64 bits; as a time it is 11 days.
constexpr double kLargestQuantity = 1e18;

constexpr auto kPrefixes = std::to_array<UnitSuffix>({{"", 1},
                                                      {"k", kKilo},
                                                      {"m", kMega},
                                                      {"g", kGiga},
                                                      {"t", kTera},
                                                      {"ki", kKiB},
                                                      {"mi", kMiB},
                                                      {"gi", kMiB* kKiB},
                                                      {"ti", kMiB* kMiB}});
// Both the micro sign and the Greek mu are typed for microseconds.
constexpr auto kTimeUnits = std::to_array<UnitSuffix>({{"s", kSecond},
                                                       {"ms", kMillisecond},
                                                       {"us", kMicrosecond},
                                                       {"\u00b5s", kMicrosecond},
                                                       {"\u03bcs", kMicrosecond},
                                                       {"ns", kNanosecond},
                                                       {"ps", 1}});

std::optional<std::int64_t> scale_of(std::span<const UnitSuffix> units, std::string_view name) {
  const std::string lowered = lower_case(name);
  for (const UnitSuffix& unit : units) {
    if (unit.name == lowered) return unit.scale;
  }
  return std::nullopt;
}

struct Quantity {
  double amount;
  std::string_view unit;
};

Quantity split(std::string_view text, std::string_view expected) {
  std::string_view rest = trim(text);
  if (rest.starts_with('+')) rest.remove_prefix(1);
  double amount = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), amount);
  if (error != std::errc{} || !std::isfinite(amount)) {
    throw ValueError(fmt::format("'{}' is not {}", text, expected));
  }
  rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
  if (rest.starts_with(',')) {
    throw ValueError(fmt::format(
        "'{}' has a comma, which may mark decimals or thousands; write a point or leave it out",
        text));
  }
  return {amount, trim(rest)};
}

std::int64_t scaled(std::string_view text, double amount, std::int64_t scale) {
  const double value = amount * static_cast<double>(scale);
  if (value < 0) throw ValueError(fmt::format("'{}' is negative", text));
  if (value > kLargestQuantity) throw ValueError(fmt::format("'{}' is too large", text));
  // Whole amounts stay exact beyond the 53 bits of a double.
  return amount == std::floor(amount) ? std::llround(amount) * scale : std::llround(value);
}

// The largest unit that `value` reaches, with as many decimals as it takes.
std::string format_decimal(std::int64_t value, std::span<const UnitSuffix> units) {
  for (const UnitSuffix& unit : units) {
    if (value < unit.scale) continue;
    std::string decimals = std::to_string(unit.scale + (value % unit.scale)).substr(1);
    decimals.erase(decimals.find_last_not_of('0') + 1);
    return fmt::format("{}{}{}{}", value / unit.scale, decimals.empty() ? "" : ".", decimals,
                       unit.name);
  }
  return fmt::format("{}{}", value, units.back().name);
}

}  // namespace

double parse_number(std::string_view text) {
  const auto [amount, unit] = split(text, "a number");
  if (!unit.empty()) throw ValueError(fmt::format("'{}' is not a plain number", text));
  return amount;
}

std::int64_t parse_integer(std::string_view text) {
  const std::string_view digits = trim(text);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error == std::errc{} && end == digits.data() + digits.size()) return value;
  const auto [amount, unit] = split(text, "a whole number");
  if (!unit.empty() || amount != std::floor(amount)) {
    throw ValueError(fmt::format("'{}' is not a whole number", text));
  }
  if (std::abs(amount) > kLargestQuantity) throw ValueError(fmt::format("'{}' is too large", text));
  return std::llround(amount);
}

bool parse_flag(std::string_view text) {
  const std::string word = lower_case(trim(text));
  if (word == "true" || word == "on" || word == "yes") return true;
  if (word == "false" || word == "off" || word == "no") return false;
  throw ValueError(fmt::format("'{}' is neither true nor false", text));
}

Bytes parse_size(std::string_view text) {
  constexpr std::string_view kExpected = "a size; write it as 1500B, 64KiB or 2MB";
  const auto [amount, unit] = split(text, kExpected);
  const auto scale = scale_of(kPrefixes, unit.substr(0, unit.size() - 1));
  if (!scale || !(unit.empty() || unit.ends_with('B') || unit.ends_with('b'))) {
    throw ValueError(fmt::format("'{}' is not {}", text, kExpected));
  }
  if (unit.ends_with('b')) {
    throw ValueError(
        fmt::format("'{}' may mean bits or bytes; sizes are bytes, with a capital B", text));
  }
  if (*scale == 1 && amount != std::floor(amount)) {
    throw ValueError(fmt::format("'{}' is not a whole number of bytes", text));
  }
  return scaled(text, amount, *scale);
}

Time parse_time(std::string_view text) {
  const auto [amount, unit] = split(text, "a time; write it as 500ns, 1.5us or 2ms");
  if (unit.empty() && amount == 0) return 0;
  if (const auto scale = scale_of(kTimeUnits, unit)) return scaled(text, amount, *scale);
  throw ValueError(fmt::format("'{}' needs a unit of time: ps, ns, us, ms or s", text));
}

Rate parse_rate(std::string_view text) {
  const auto [amount, unit] = split(text, "a rate; write it as 400Gbps, 400Gb/s or 50GB/s");
  if (unit.empty() && amount == 0) return 0;
  for (const std::string_view ending : {"bps", "b/s", "bit/s"}) {
    if (!lower_case(unit).ends_with(ending)) continue;
    const std::size_t prefix = unit.size() - ending.size();
    const auto scale = scale_of(kPrefixes, unit.substr(0, prefix));
    if (!scale) break;
    const bool in_bytes = unit[prefix] == 'B' && ending != "bit/s";
    if (in_bytes && unit.back() == 'S') {
      throw ValueError(
          fmt::format("'{}' in capitals may mean bits or bytes; write Gbps or GB/s", text));
    }
    return scaled(text, amount, *scale * (in_bytes ? 8 : 1));
  }
  throw ValueError(fmt::format("'{}' needs a unit of rate, such as Gbps, Gb/s or GB/s", text));
}

std::int64_t parse_length(std::string_view text) {
  const auto [amount, unit] = split(text, "a length; write it as 50cm, 30m or 2km");
  constexpr auto kUnits =
      std::to_array<UnitSuffix>({{"km", kMega}, {"m", kKilo}, {"cm", 10}, {"mm", 1}});
  if (const auto scale = scale_of(kUnits, unit)) return scaled(text, amount, *scale);
  throw ValueError(fmt::format("'{}' needs a unit of length: cm, m or km", text));
}

Depth parse_depth(std::string_view text) {
  const auto [amount, unit] = split(text, "an amount of buffer; write it as 400KB, 32us or 0.2bdp");
  if (lower_case(unit) == "bdp") {
    constexpr double kMostProducts = 1e6;
    if (amount < 0 || amount > kMostProducts) {
      throw ValueError(fmt::format("'{}' must be from 0 to {} bdp", text, kMostProducts));
    }
    return {amount, Depth::Unit::bandwidth_delay_products};
  }
  if (scale_of(kTimeUnits, unit)) {
    const Time time = parse_time(text);
    if (time > 1000 * kSecond) throw ValueError(fmt::format("'{}' is too large", text));
    return {static_cast<double>(time), Depth::Unit::time_at_port_rate};
  }
  return {static_cast<double>(parse_size(text)), Depth::Unit::bytes};
}

std::string format_size(Bytes size) {
  if (size > 0 && size % kMiB == 0) return fmt::format("{}MiB", size / kMiB);
  if (size % kKiB == 0 && size % kKilo != 0) return fmt::format("{}KiB", size / kKiB);
  constexpr auto kUnits =
      std::to_array<UnitSuffix>({{"GB", kGiga}, {"MB", kMega}, {"KB", kKilo}, {"B", 1}});
  return size % kKilo == 0 ? format_decimal(size, kUnits) : fmt::format("{}B", size);
}

std::string format_time(Time time) { return time == 0 ? "0ns" : format_decimal(time, kTimeUnits); }

std::string format_length(std::int64_t millimetres) {
  constexpr auto kUnits = std::to_array<UnitSuffix>({{"km", kMega}, {"m", kKilo}, {"mm", 1}});
  return format_decimal(millimetres, kUnits);
}

std::string format_rate(Rate rate) {
  constexpr auto kUnits =
      std::to_array<UnitSuffix>({{"Gbps", kGiga}, {"Mbps", kMega}, {"Kbps", kKilo}, {"bps", 1}});
  return format_decimal(rate, kUnits);
}

}  // namespace netweave
