#include "tools/sweep/points.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/format.hpp"
#include "core/place.hpp"
#include "core/quantity.hpp"
#include "core/random.hpp"
#include "core/resolve.hpp"
#include "core/text.hpp"
#include "tools/sweep/axis.hpp"
#include "tools/sweep/expression.hpp"

namespace netweave::sweep {
namespace {

// A section that has expressions, and its dotted key.
using Rules = std::pair<const Config*, std::string>;

struct Draft {
  Values values;
  std::vector<Rules> rules = {};
};

void refuse_beyond_limit(double count, const Location& where) {
  if (count <= kMostRuns) return;
  throw InputError(where,
                   fmt::format("sweep: {:.0f} runs or more are beyond the limit of {}; use a "
                               "sample, or split the sweep",
                               count, kMostRuns));
}

void multiply(std::vector<Draft>& drafts, const std::vector<Draft>& factor) {
  std::vector<Draft> product;
  product.reserve(drafts.size() * factor.size());
  for (const Draft& left : drafts) {
    for (const Draft& right : factor) {
      Draft& both = product.emplace_back(left);
      both.values.insert(both.values.end(), right.values.begin(), right.values.end());
      both.rules.insert(both.rules.end(), right.rules.begin(), right.rules.end());
    }
  }
  drafts = std::move(product);
}

std::vector<Draft> in_step(const std::vector<Axis>& axes) {
  std::vector<Draft> drafts(axes.empty() ? 1 : axes.front().values().size());
  for (const Axis& axis : axes) {
    if (axis.values().size() != drafts.size()) {
      axis.fail(fmt::format("has {} values, and {} has {}; paired lists must be equally long",
                            axis.size(), axes.front().name(), drafts.size()));
    }
    for (std::size_t i = 0; i < drafts.size(); ++i) {
      drafts[i].values.push_back({axis.name(), axis.values()[i]});
    }
  }
  return drafts;
}

std::vector<Draft> listed(const Config& cases, const std::string& key) {
  std::vector<Draft> drafts;
  for (const Config& one : cases.children) {
    if (!one.is_map()) {
      throw InputError(one.where, key + ": expected maps of paths to values, as {seed: 2}");
    }
    Draft& draft = drafts.emplace_back();
    for (const Config& value : one.children) draft.values.push_back({value.key, value});
  }
  return drafts;
}

// Each path has its own stream, so that one more path, or one more random point, moves no other.
std::vector<Draft> sampled(const Config& sample, const std::string& key) {
  std::vector<Draft> drafts(parse_integer(sample.find("count")->text));
  const bool is_latin = sample.find("method")->text == "latin_hypercube";
  for (const Axis& axis : read_axes(*sample.find("space"), key + ".space")) {
    Random random(parse_integer(sample.find("seed")->text), 0, "sweep " + axis.name());
    std::vector<double> slices(drafts.size());
    std::iota(slices.begin(), slices.end(), 0.0);
    if (is_latin) random.shuffle<double>(slices);
    for (std::size_t i = 0; i < drafts.size(); ++i) {
      const double draw = random.uniform();
      const double position =
          is_latin ? (slices[i] + draw) / static_cast<double>(drafts.size()) : draw;
      drafts[i].values.push_back({axis.name(), axis.at(position)});
    }
  }
  return drafts;
}

// What drafts_of would return, at most.
double count_of(const Config& section, const std::string& key) {
  double count = 0;
  const Config& parts = *section.find("union");
  for (std::size_t i = 0; i < parts.children.size(); ++i)
    count += count_of(parts.children[i], fmt::format("{}.union.{}", key, i));
  count = std::max(count, 1.0) *
          std::max(static_cast<double>(section.find("cases")->children.size()), 1.0);
  double paired = 1;
  for (const Axis& axis : read_axes(*section.find("paired"), key + ".paired"))
    paired = std::max(paired, axis.most_values());
  if (const Config& sample = *section.find("sample"); sample.is_map())
    count *= parse_number(sample.find("count")->text);
  for (const Axis& axis : read_axes(*section.find("grid"), key + ".grid"))
    count *= std::max(axis.most_values(), 1.0);
  return count * paired;
}

bool has_filter(const Config& section) {
  const Config& filter = *section.find("filter");
  return !filter.is_list() || !filter.children.empty() ||
         std::ranges::any_of(section.find("union")->children, has_filter);
}

std::vector<Draft> drafts_of(const Config& section, const std::string& key) {
  std::vector<std::vector<Draft>> factors;
  if (const Config& parts = *section.find("union"); !parts.children.empty()) {
    std::vector<Draft> all;
    for (std::size_t i = 0; i < parts.children.size(); ++i) {
      std::ranges::move(drafts_of(parts.children[i], fmt::format("{}.union.{}", key, i)),
                        std::back_inserter(all));
    }
    factors.push_back(std::move(all));
  }
  if (const Config& cases = *section.find("cases"); !cases.children.empty()) {
    factors.push_back(listed(cases, key + ".cases"));
  }
  factors.push_back(in_step(read_axes(*section.find("paired"), key + ".paired")));
  if (const Config& sample = *section.find("sample"); sample.is_map()) {
    factors.push_back(sampled(sample, key + ".sample"));
  }
  for (const Axis& axis : read_axes(*section.find("grid"), key + ".grid")) {
    factors.push_back(in_step({axis}));
  }
  std::vector<Draft> drafts{{.values = {}, .rules = {{&section, key}}}};
  for (const auto& factor : factors) multiply(drafts, factor);
  return drafts;
}

bool is_variable(const ScenarioChange& change) { return change.path.starts_with('$'); }

// An override names every row of the sweep, so no point may give its key another value.
void refuse_to_cover(const ScenarioChange& change, const std::vector<ScenarioChange>& overrides) {
  for (const ScenarioChange& given : overrides) {
    const bool is_within = given.path.starts_with(change.path + ".");
    const bool is_covered =
        is_within
            ? change.value.is_list() ||
                  find_path(change.value, given.path.substr(change.path.size() + 1)) != nullptr
            : given.value.is_scalar() && change.path == given.path + ".kind";
    if (!is_covered) continue;
    throw InputError(change.value.where,
                     fmt::format("'{}' is varied here, so --set {} would not hold; put it in the "
                                 "list of values",
                                 change.path, given.path));
  }
}

// Works out a point's expressions, each when it is first needed.
class Completion {
 public:
  Completion(Draft draft, const ScenarioSource& source)
      : point_(std::move(draft.values)), rules_(std::move(draft.rules)), source_(source) {
    for (const auto& [section, key] : rules_) {
      const Config& derive = *section->find("derive");
      if (!derive.is_map()) {
        throw InputError(derive.where, key + ".derive: expected a map of paths to expressions");
      }
      add_formulas(derive, "", key + ".derive");
    }
  }

  // The filter comes first, so that it can keep a formula from dividing by zero.
  std::optional<Point> finish() {
    refuse_bad_names();
    for (const auto& [section, key] : rules_) {
      const Config& filter = *section->find("filter");
      for (const Config& condition : filter.is_list() ? filter.children : std::vector{filter}) {
        const std::string truth = value_of(condition, key + ".filter");
        if (truth == "false") return std::nullopt;
        if (truth == "true") continue;
        throw InputError(condition.where,
                         fmt::format("{}.filter: '{}' is no condition; compare, as in a < b", key,
                                     condition.text));
      }
    }
    for (Formula& formula : formulas_) derive(formula);
    for (const Formula& formula : formulas_) {
      point_.push_back({formula.name, Config::scalar(*formula.value, formula.given->where)});
    }
    return Point{std::move(point_)};
  }

 private:
  struct Formula {
    std::string name;
    std::string key;
    const Config* given;
    std::optional<std::string> value = {};
    bool is_begun = false;
  };

  void add_formulas(const Config& map, const std::string& prefix, const std::string& owner) {
    for (const Config& child : map.children) {
      const std::string name = child_path(prefix, child.key);
      if (child.is_map()) {
        add_formulas(child, name, owner);
      } else {
        formulas_.push_back({name, child_path(owner, name), &child});
      }
    }
  }

  void refuse_bad_names() const {
    std::vector<std::string_view> seen;
    const auto check = [&](const std::string& name, const Location& where) {
      const auto fail = [&](std::string_view cause) {
        throw InputError(where, fmt::format("'{}' {}", name, cause));
      };
      if (std::ranges::find(seen, name) != seen.end())
        fail("gets two values in one point; keep one");
      seen.emplace_back(name);
      if (is_study_path(name)) fail("is part of the study itself, and cannot be varied");
      if (name.find('/') != std::string::npos)
        fail("has a slash; a path has dots between its keys");
      const auto& given = source_.overrides();
      if (name != "seed" && std::ranges::find(given, name, &ScenarioChange::path) != given.end()) {
        fail("is varied here, so --set would not hold; set its list of values in its place");
      }
    };
    for (const auto& [name, value] : point_) check(name, value.where);
    for (const ScenarioChange& change : point_) refuse_to_cover(change, source_.overrides());
    for (const Formula& formula : formulas_) check(formula.name, formula.given->where);
  }

  std::string value_of(const Config& expression, const std::string& key) {
    if (!expression.is_scalar())
      throw InputError(expression.where, key + ": expected an expression");
    try {
      return evaluate(expression.text, [this](const std::string& name) { return look_up(name); });
    } catch (const ValueError& error) {
      throw InputError(expression.where, fmt::format("{}: {}\n  at the point {}", key, error.what(),
                                                     describe({point_})));
    }
  }

  const std::string& derive(Formula& formula) {
    if (formula.value) return *formula.value;
    if (std::exchange(formula.is_begun, true)) {
      throw ValueError(fmt::format("'{}' depends on itself", formula.name));
    }
    constexpr int kLongestChain = 32;  // each link takes room on the stack
    if (++depth_ > kLongestChain) {
      throw ValueError(
          fmt::format("more formulas wait for each other than the limit of {}", kLongestChain));
    }
    formula.value = value_of(*formula.given, formula.key);
    --depth_;
    return *formula.value;
  }

  static std::string text_of(const Config& value) {
    const Config* kind = value.find("kind");
    return cell_of(kind != nullptr ? *kind : value);
  }

  std::string look_up(const std::string& name) {
    std::vector<std::string> names;
    for (const auto& [path, value] : point_) {
      if (path == name && !value.is_null()) return text_of(value);
      names.push_back(path);
    }
    for (Formula& formula : formulas_) {
      if (formula.name == name) return derive(formula);
      names.push_back(formula.name);
    }
    // The point may be whole only with what is still to be derived, so defaults come last.
    const Config written = source_.variant(changes_of({point_}));
    if (const Config* value = find_path(written, name); value != nullptr && !value->is_null()) {
      return text_of(*value);
    }
    if (name.find('.') != std::string::npos || name == "seed") {
      const Settings resolved(written, "scenario");
      if (const Config* value = find_path(resolved.config(), name)) return text_of(*value);
    }
    throw ValueError(
        fmt::format("'{}' has no value (a word needs quotes); {}", name, suggest(name, names)));
  }

  Values point_;
  std::vector<Rules> rules_;
  const ScenarioSource& source_;
  std::vector<Formula> formulas_;
  int depth_ = 0;
};

}  // namespace

Config study_section(const ScenarioSource& source, const std::string& name) {
  const Config& whole = source.whole();
  if (const Config* given = whole.find(name); given != nullptr && !given->is_null()) {
    if (Config section = resolve(*given, name, name); section.is_map()) return section;
  }
  for (const Config& key : whole.children) {
    if (key.key != name && suggest(key.key, {name}).starts_with("did")) {
      throw InputError(key.where,
                       fmt::format("{}: unknown key; {}", key.key, suggest(key.key, {name})));
    }
  }
  throw InputError(whole.where.at_line(0),
                   fmt::format("there is no '{0}'; 'netweave list {0}' shows its keys", name));
}

double most_points(const ScenarioSource& source) {
  return count_of(study_section(source, "sweep"), "sweep");
}

Design expand(const ScenarioSource& source) {
  const Config section = study_section(source, "sweep");
  Design design{.points = {}, .repeats = parse_integer(section.find("repeats")->text)};
  const auto repeats = static_cast<double>(design.repeats);
  refuse_beyond_limit(count_of(section, "sweep") * (has_filter(section) ? 1 : repeats),
                      section.where);
  for (Draft& draft : drafts_of(section, "sweep")) {
    auto point = Completion(std::move(draft), source).finish();
    if (!point) continue;
    const auto seed = std::ranges::find(point->values, "seed", &ScenarioChange::path);
    if (seed != point->values.end() && design.repeats > 1) {
      throw InputError(seed->value.where, "sweep: vary the seed or give repeats, but not both");
    }
    design.points.push_back(std::move(*point));
    refuse_beyond_limit(static_cast<double>(design.points.size()) * repeats, section.where);
  }
  if (design.points.empty()) throw InputError(section.where, "sweep: the filter leaves no point");
  return design;
}

std::optional<Point> complete(Values values, const Config& section, const std::string& key,
                              const ScenarioSource& source) {
  return Completion({std::move(values), {{&section, key}}}, source).finish();
}

std::vector<ScenarioChange> changes_of(const Point& point) {
  if (point.ordered_changes) return *point.ordered_changes;
  std::vector<ScenarioChange> changes = point.values;
  std::erase_if(changes, is_variable);
  // A map before its keys, a kind before its parameters, and a list's items from the first on.
  std::ranges::sort(changes, {}, [](const ScenarioChange& change) {
    std::vector<std::pair<std::size_t, std::string_view>> keys;
    for (std::string_view rest = change.path; !rest.empty();) {
      const std::string_view key = rest.substr(0, rest.find('.'));
      keys.emplace_back(key == "kind" ? 0 : key.size(), key);
      rest.remove_prefix(std::min(key.size() + 1, rest.size()));
    }
    return keys;
  });
  return changes;
}

std::string cell_of(const Config& value) {
  if (value.is_null()) return "null";
  if (value.is_scalar()) return value.text;
  std::vector<std::string> items;
  items.reserve(value.children.size());
  for (const Config& child : value.children) {
    items.push_back((value.is_map() ? child.key + ": " : "") + cell_of(child));
  }
  return value.is_map() ? "{" + join(items, ", ") + "}" : "[" + join(items, ", ") + "]";
}

std::string describe(const Point& point) {
  std::vector<std::string> pairs;
  pairs.reserve(point.values.size());
  for (const auto& [path, value] : point.values) pairs.push_back(path + "=" + cell_of(value));
  return pairs.empty() ? "that changes nothing" : join(pairs, ", ");
}

}  // namespace netweave::sweep
