#include "tools/sweep/expression.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>
#include <variant>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/quantity.hpp"
#include "core/text.hpp"
#include "tools/sweep/amount.hpp"

namespace netweave::sweep {
namespace {

constexpr int kDeepestNesting = 200;

using Operand = std::variant<Amount, bool, std::string>;

Operand operand_of(const std::string& text) {
  if (const auto amount = parse_amount(text)) return *amount;
  try {
    return parse_flag(text);
  } catch (const ValueError&) {
    return text;
  }
}

std::string text_of(const Operand& operand) {
  if (const auto* amount = std::get_if<Amount>(&operand)) return amount->text();
  if (const auto* truth = std::get_if<bool>(&operand)) return *truth ? "true" : "false";
  return std::get<std::string>(operand);
}

const Amount& amount_of(const Operand& operand) {
  if (const auto* amount = std::get_if<Amount>(&operand)) return *amount;
  throw ValueError(fmt::format("'{}' is no number or quantity{}", text_of(operand),
                               text_of(operand) == "auto" ? "; give that key a value" : ""));
}

bool truth_of(const Operand& operand) {
  if (const auto* truth = std::get_if<bool>(&operand)) return *truth;
  throw ValueError(fmt::format("'{}' is neither true nor false", text_of(operand)));
}

Amount::Dimension agree(const Amount& left, const Amount& right) {
  if (const auto shared = shared_dimension(left, right)) return *shared;
  throw ValueError(fmt::format("the units of {} and {} differ", left.text(), right.text()));
}

bool compare(std::string_view relation, const Operand& left, const Operand& right) {
  const bool is_equality = relation == "==" || relation == "!=";
  if (is_equality && (left.index() != 0 || right.index() != 0)) {
    return (lower_case(text_of(left)) == lower_case(text_of(right))) == (relation == "==");
  }
  const Amount& one = amount_of(left);
  const Amount& other = amount_of(right);
  agree(one, other);
  if (is_close(one.value, other.value)) return relation.size() == 2 && relation != "!=";
  return relation == "!=" || relation.starts_with(one.value < other.value ? '<' : '>');
}

Amount calculate(char sign, Amount left, const Amount& right) {
  if (sign == '+') return {left.value + right.value, agree(left, right)};
  if (sign == '-') return {left.value - right.value, agree(left, right)};
  if (sign == '^') {
    if (!left.is_plain() || !right.is_plain()) throw ValueError("^ takes plain numbers");
    return {std::pow(left.value, right.value)};
  }
  if (sign != '*' && right.value == 0) throw ValueError("it divides by zero");
  if (sign == '%') return {std::fmod(left.value, right.value), agree(left, right)};
  for (std::size_t i = 0; i < left.dimension.size(); ++i) {
    left.dimension[i] += sign == '*' ? right.dimension[i] : -right.dimension[i];
  }
  left.value = sign == '*' ? left.value * right.value : left.value / right.value;
  return left;
}

Amount call_function(const std::string& function, const std::vector<Operand>& operands) {
  Amount result = amount_of(operands.front());
  if (function == "min" || function == "max") {
    for (const Operand& operand : operands) {
      const Amount& other = amount_of(operand);
      result.dimension = agree(result, other);
      if ((other.value < result.value) == (function == "min")) result.value = other.value;
    }
    return result;
  }
  const std::vector<std::string> known{"min", "max", "round", "floor", "ceil"};
  if (std::ranges::find(known, function) == known.end()) {
    throw ValueError(fmt::format("'{}' is no function; {}", function, suggest(function, known)));
  }
  if (operands.size() > 1 || !result.is_plain()) {
    throw ValueError(fmt::format("{0} takes one plain number, as in {0}(x / 1KB) * 1KB", function));
  }
  const double nearest = std::round(result.value);
  if (function == "round" || is_close(nearest, result.value)) return {nearest};
  return {function == "floor" ? std::floor(result.value) : std::ceil(result.value)};
}

// Bytes beyond ASCII pass, for the micro sign.
bool is_word_letter(char letter) {
  const auto code = static_cast<unsigned char>(letter);
  return code > 127 || std::isalnum(code) != 0 || letter == '_' || letter == '.' || letter == '$';
}

bool starts_number(char letter) { return letter == '.' || (letter >= '0' && letter <= '9'); }

// Evaluates as it parses. The side of `and` or `or` that cannot matter is only parsed.
class Evaluator {
 public:
  Evaluator(std::string_view text, const Lookup& lookup) : rest_(text), lookup_(lookup) {}

  Operand whole() {
    Operand result = logic("or");
    if (!trim(rest_).empty()) fail("an operator");
    return result;
  }

 private:
  [[noreturn]] void fail(std::string_view wanted) const {
    const std::string_view rest = trim(rest_);
    throw ValueError(fmt::format("expected {} at {}", wanted,
                                 rest.empty() ? "the end" : fmt::format("'{}'", rest)));
  }

  bool take(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    const std::string_view after = rest_.substr(token.size());
    if (is_word_letter(token.back()) && !after.empty() && is_word_letter(after[0])) return false;
    rest_ = after;
    return true;
  }

  Operand logic(std::string_view word) {
    const bool is_or = word == "or";
    const auto side = [&] { return is_or ? logic("and") : negation(); };
    Operand result = side();
    while (take(word)) {
      const bool was_live = std::exchange(is_live_, is_live_ && truth_of(result) != is_or);
      const Operand next = side();
      if (std::exchange(is_live_, was_live)) result = truth_of(next);
    }
    return result;
  }

  Operand negation() {
    int count = 0;
    while (take("not")) ++count;
    const Operand result = comparison();
    return count > 0 && is_live_ ? Operand(truth_of(result) == (count % 2 == 0)) : result;
  }

  Operand comparison() {
    Operand left = chain("+-");
    for (const std::string_view relation : {"==", "!=", "<=", ">=", "<", ">"}) {
      if (!take(relation)) continue;
      const Operand right = chain("+-");
      return is_live_ && compare(relation, left, right);
    }
    return left;
  }

  Operand chain(std::string_view signs) {
    const auto side = [&] { return signs == "+-" ? chain("*/%") : power(); };
    Operand result = side();
    while (!(rest_ = trim(rest_)).empty() && signs.find(rest_[0]) != std::string_view::npos) {
      const char sign = rest_[0];
      rest_.remove_prefix(1);
      result = combine(sign, result, side());
    }
    return result;
  }

  [[nodiscard]] Operand combine(char sign, const Operand& left, const Operand& right) const {
    return is_live_ ? calculate(sign, amount_of(left), amount_of(right)) : Amount();
  }

  Operand power() {
    if (++depth_ > kDeepestNesting)
      throw ValueError(fmt::format("it is nested too deeply; the limit is {}", kDeepestNesting));
    Operand result = take("-") ? combine('*', Amount{-1}, power()) : primary();
    if (take("^")) result = combine('^', result, power());
    --depth_;
    return result;
  }

  Operand primary() {
    if (take("(")) {
      Operand inner = logic("or");
      if (!take(")")) fail("')'");
      return inner;
    }
    if (rest_.starts_with('\'') || rest_.starts_with('"')) {
      const std::size_t end = rest_.find(rest_[0], 1);
      if (end == std::string_view::npos) fail("a closing quote for the one");
      return operand_of(
          std::string(std::exchange(rest_, rest_.substr(end + 1)).substr(1, end - 1)));
    }
    const std::string name = word();
    if (starts_number(name[0])) {
      if (const auto amount = parse_amount(name)) return *amount;
      throw ValueError(fmt::format("'{}' is no number or quantity", name));
    }
    if (take("(")) return call(name);
    if (name == "true" || name == "false") return name == "true";
    return is_live_ ? operand_of(lookup_(name)) : Amount();
  }

  Operand call(const std::string& function) {
    std::vector<Operand> operands{logic("or")};
    while (take(",")) operands.push_back(logic("or"));
    if (!take(")")) fail("')'");
    return is_live_ ? call_function(function, operands) : Amount();
  }

  // A name, or a number with its unit, which may hold the sign of 1e-3 or the slash of GB/s.
  std::string word() {
    const auto continues = [&](std::size_t at) {
      return at < rest_.size() && is_word_letter(rest_[at]);
    };
    if (!continues(0)) fail("a value");
    const auto is_inner_sign = [&](std::size_t at) {
      const std::string around = lower_case(rest_.substr(at - 1, 3));
      const bool ends_rate = (around == "b/s" || around == "t/s") && !continues(at + 2);
      return starts_number(rest_[0]) &&
             (ends_rate || around.starts_with("e-") || around.starts_with("e+"));
    };
    std::size_t end = 1;
    while (continues(end) || is_inner_sign(end)) ++end;
    return std::string(std::exchange(rest_, rest_.substr(end)).substr(0, end));
  }

  std::string_view rest_;
  const Lookup& lookup_;
  bool is_live_ = true;
  int depth_ = 0;
};

}  // namespace

std::string evaluate(std::string_view expression, const Lookup& lookup) {
  return text_of(Evaluator(expression, lookup).whole());
}

}  // namespace netweave::sweep
