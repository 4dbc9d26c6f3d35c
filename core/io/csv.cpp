#include "core/io/csv.hpp"

#include <algorithm>
#include <boost/spirit/home/x3.hpp>

#include "core/text.hpp"

namespace netweave {
namespace {

// Also removes the record and its line end from `text`.
std::optional<CsvCells> parse_record(std::string_view& text, char separator) {
  namespace x3 = boost::spirit::x3;
  const auto end = x3::lit('\n') | x3::eoi;
  const auto blanks = x3::omit[*(x3::char_(" \t\r") - separator)];
  const auto quoted = x3::rule<class Quoted, std::string>{} =
      blanks >> '"' >> *(~x3::char_('"') | ('"' >> x3::char_('"'))) >> '"' >> blanks;
  const auto plain = x3::rule<class Plain, std::string>{} =
      !(blanks >> '"') >> *(x3::char_ - separator - '\n');

  CsvCells cells;
  const auto keep = [&](const auto& context) { cells.emplace_back(trim(x3::_attr(context))); };
  const char* next = text.data();
  if (!x3::parse(next, next + text.size(), (quoted[keep] | plain[keep]) % separator >> end))
    return std::nullopt;
  text.remove_prefix(next - text.data());
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

}  // namespace

std::optional<CsvCells> csv_cells(std::string_view text, char separator) {
  return parse_record(text, separator);
}

bool CsvCursor::next() {
  while (true) {
    number_ += static_cast<int>(std::ranges::count(rest_.substr(0, passed_), '\n'));
    rest_.remove_prefix(passed_);
    if (rest_.empty()) {
      passed_ = 0;
      return false;
    }
    passed_ = std::min(rest_.find('\n'), rest_.size() - 1) + 1;
    if (!line().empty()) return true;
  }
}

std::string_view CsvCursor::line() const { return trim(rest_.substr(0, rest_.find('\n'))); }

CsvCells CsvCursor::peek(char separator) const {
  return csv_cells(rest_, separator).value_or(CsvCells());
}

CsvCells CsvCursor::take(char separator) {
  std::string_view after = rest_;
  std::optional<CsvCells> cells = parse_record(after, separator);
  if (!cells) {
    throw InputError(file_.at(number_),
                     "a quote is never closed, or text follows it in its cell; write a quote "
                     "within quotes twice");
  }
  passed_ = rest_.size() - after.size();
  return std::move(*cells);
}

std::string csv_text_cell(std::string_view text) {
  const std::string_view visible = trim(text);
  const bool is_formula = !visible.empty() && visible.find_first_of("=+-@") == 0;
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

}  // namespace netweave
