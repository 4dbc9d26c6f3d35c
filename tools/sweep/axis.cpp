#include "tools/sweep/axis.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "core/registry.hpp"
#include "core/resolve.hpp"
#include "core/text.hpp"

namespace netweave::sweep {
namespace {

// The declarations that `path` may mean below a section, whichever kinds a point picks.
void find_types(std::string_view section, std::string_view path, std::vector<Type>& types) {
  const std::string_view key = path.substr(0, path.find('.'));
  const std::string_view rest = path.substr(std::min(key.size() + 1, path.size()));
  if (!key.empty() && key.find_first_not_of("0123456789") == std::string_view::npos) {
    find_types(section, rest, types);
    return;
  }
  std::vector<Parameter> all = registry::find_section(section)->parameters;
  for (const Model* model : registry::models(section)) {
    all.insert(all.end(), model->parameters.begin(), model->parameters.end());
  }
  for (const Parameter& parameter : all) {
    if (parameter.name != key) continue;
    if (parameter.type == Type::section) {
      find_types(parameter.detail, rest, types);
    } else if (parameter.type != Type::any) {
      types.push_back(parameter.type);
    }
  }
}

bool takes_whole_numbers(std::string_view path) {
  std::vector<Type> types;
  find_types("scenario", path, types);
  return !types.empty() && std::ranges::all_of(types, [](Type type) {
    return type == Type::integer || type == Type::size;
  });
}

bool says_range(const Config& map) {
  return map.find("from") != nullptr || map.find("to") != nullptr;
}

void add_axes(const Config& map, const std::string& prefix, const std::string& owner,
              std::vector<Axis>& axes) {
  for (const Config& child : map.children) {
    const std::string name = child_path(prefix, child.key);
    if (child.is_map() && !child.children.empty() && !says_range(child)) {
      add_axes(child, name, owner, axes);
    } else {
      axes.emplace_back(name, child, owner);
    }
  }
}

}  // namespace

Axis::Axis(std::string name, const Config& given, const std::string& owner)
    : name_(std::move(name)), key_(child_path(owner, name_)), where_(given.where) {
  if (given.is_map()) {
    try {
      read_range(given);
    } catch (const ValueError& error) {
      fail(error.what());
    }
  } else if (given.children.empty()) {
    fail("expected a list of values, as [1, 2], or a range, as {from: 1, to: 8, step: 1}");
  } else {
    values_ = given.children;
  }
}

void Axis::fail(const std::string& message) const {
  throw InputError(where_, fmt::format("{}: {}", key_, message));
}

Amount Axis::amount(const Config& given) const {
  if (const auto parsed = parse_amount(given.text)) return *parsed;
  fail(fmt::format("{}: '{}' is no number or quantity", given.key, given.text));
}

void Axis::read_range(const Config& range) {
  const std::vector<std::string> keys{"from", "to", "step", "factor", "count", "scale"};
  const Config* spacing = nullptr;
  for (const Config& child : range.children) {
    if (std::ranges::find(keys, child.key) == keys.end()) {
      fail(fmt::format("'{}' is no key of a range; {}", child.key, suggest(child.key, keys)));
    }
    if (child.key == "from" || child.key == "to" || child.key == "scale") continue;
    if (spacing != nullptr) fail("give only one of step, factor and count");
    spacing = &child;
  }
  if (range.find("from") == nullptr || range.find("to") == nullptr) {
    fail("a range needs both 'from' and 'to'");
  }
  const Amount from = amount(*range.find("from"));
  const Amount to = amount(*range.find("to"));
  const auto dimension = shared_dimension(from, to);
  if (!dimension) fail("the units of 'from' and 'to' differ");
  if (to.value < from.value) fail("'to' is below 'from'");
  from_ = {from.value, *dimension};
  to_ = to.value;
  is_whole_ = from_->is_plain() && takes_whole_numbers(name_);

  const bool has_factor = spacing != nullptr && spacing->key == "factor";
  is_logarithmic_ = has_factor;
  if (const Config* scale = range.find("scale")) {
    const std::string word = lower_case(scale->text);
    if (word != "linear" && word != "log") fail("'scale' is linear or log");
    is_logarithmic_ = word == "log";
    if (spacing != nullptr && spacing->key != "count" && is_logarithmic_ != has_factor) {
      fail("a linear range has a step, and a log range a factor");
    }
  }
  if (is_logarithmic_ && from.value <= 0) fail("a log range must start above 0");
  if (spacing != nullptr) read_spacing(*spacing);
}

void Axis::read_spacing(const Config& spacing) {
  const Amount given = amount(spacing);
  const double from = from_->value;
  double steps = 0;
  if (spacing.key == "count") {
    steps = static_cast<double>(parse_integer(spacing.text)) - 1;
    if (steps < 1) fail("'count' must be at least 2, for the two ends");
  } else if (spacing.key == "factor") {
    if (!given.is_plain() || given.value <= 1) fail("'factor' must be a number above 1");
    steps = std::log(to_ / from) / std::log(given.value);
  } else {
    if (given.value <= 0) fail("'step' must be above 0");
    const auto dimension = shared_dimension(given, {to_, from_->dimension});
    if (!dimension) fail("the units of 'step' and the ends differ");
    from_->dimension = *dimension;
    steps = (to_ - from) / given.value;
  }
  if (!(steps < kMostRuns)) fail(fmt::format("more values than the limit of {}", kMostRuns));
  count_ = static_cast<std::size_t>(steps + 1e-9) + 1;
  if (spacing.key != "count") step_ = given.value;
}

double Axis::most_values() const {
  if (!is_range()) return static_cast<double>(values_.size());
  const auto count = static_cast<double>(count_);
  return is_whole_ ? std::min(count, std::round(to_) - std::round(from_->value) + 1) : count;
}

double Axis::between(double position) const {
  const double from = from_->value;
  return is_logarithmic_ ? from * std::pow(to_ / from, position) : std::lerp(from, to_, position);
}

Config Axis::written(double value) const {
  const Amount amount{is_whole_ ? std::round(value) : value, from_->dimension};
  return Config::scalar(amount.text(), where_);
}

const std::vector<Config>& Axis::listed() const {
  if (!values_.empty()) return values_;
  try {
    for (std::size_t index = 0; index < count_; ++index) {
      const auto step = static_cast<double>(index);
      const double from = from_->value;
      Config next = written(!step_            ? between(step / static_cast<double>(count_ - 1))
                            : is_logarithmic_ ? from * std::pow(*step_, step)
                                              : from + (step * *step_));
      if (values_.empty() || values_.back().text != next.text) values_.push_back(std::move(next));
    }
  } catch (const ValueError& error) {
    fail(error.what());
  }
  return values_;
}

const std::vector<Config>& Axis::values() const {
  if (listed().empty()) fail("this range needs a step, a factor or a count");
  return values_;
}

Config Axis::at(double position) const {
  if (!listed().empty()) {
    const auto index = static_cast<std::size_t>(position * static_cast<double>(values_.size()));
    return values_[std::min(index, values_.size() - 1)];
  }
  const double from = from_->value;
  double value = between(position);
  if (is_whole_) {
    // The ends get a whole share too.
    value = std::floor(is_logarithmic_ ? from * std::pow((to_ + 1) / from, position)
                                       : std::lerp(from, to_ + 1, position));
  } else if (to_ > from) {
    // Six digits, of the value or else of the range's width, keep the text short.
    const double finest = is_logarithmic_ ? std::min(value, to_ - from) : to_ - from;
    const double unit = std::pow(10.0, std::floor(std::log10(finest)) - 5);
    value = std::round(value / unit) * unit;
  }
  try {
    return written(std::clamp(value, from, to_));
  } catch (const ValueError& error) {
    fail(error.what());
  }
}

std::vector<Axis> read_axes(const Config& map, const std::string& owner) {
  if (!map.is_map()) {
    throw InputError(map.where, owner + ": expected a map of paths to values, as {seed: [1, 2]}");
  }
  std::vector<Axis> axes;
  add_axes(map, "", owner, axes);
  return axes;
}

}  // namespace netweave::sweep
