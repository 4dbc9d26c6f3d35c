#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/config.hpp"
#include "tools/sweep/amount.hpp"

namespace netweave::sweep {

inline constexpr std::size_t kMostRuns = 1'000'000;

// The values that one path or $variable takes: a list, or a range.
class Axis {
 public:
  // `owner` is the dotted key of the map that holds it, for messages. Throws an InputError.
  Axis(std::string name, const Config& given, const std::string& owner);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_range() const { return from_.has_value(); }
  // How many values there are; 0 for a range that has any between its ends.
  [[nodiscard]] std::size_t size() const { return listed().size(); }
  // At least size(), since values may round to the same, and known without listing them.
  [[nodiscard]] double most_values() const;
  // Throws an InputError where size() is 0.
  [[nodiscard]] const std::vector<Config>& values() const;
  // The value at `position`, from 0 to 1. Each of a list of values has an equal share of those.
  [[nodiscard]] Config at(double position) const;

  [[noreturn]] void fail(const std::string& message) const;

 private:
  void read_range(const Config& range);
  void read_spacing(const Config& spacing);
  [[nodiscard]] Amount amount(const Config& given) const;
  [[nodiscard]] double between(double position) const;
  [[nodiscard]] Config written(double value) const;
  [[nodiscard]] const std::vector<Config>& listed() const;

  std::string name_;
  std::string key_;
  Location where_;
  mutable std::vector<Config> values_;  // a range's are listed when they are first needed
  std::optional<Amount> from_;
  double to_ = 0;
  std::size_t count_ = 0;       // 0 without a spacing
  std::optional<double> step_;  // or the factor; empty for a count
  bool is_logarithmic_ = false;
  bool is_whole_ = false;
};

// Of a map whose paths may be dotted, nested or both.
std::vector<Axis> read_axes(const Config& map, const std::string& owner);

}  // namespace netweave::sweep
