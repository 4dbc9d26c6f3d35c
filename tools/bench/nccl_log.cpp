#include "tools/bench/nccl_log.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "tools/bench/nccl_log_forms.hpp"

namespace netweave {
namespace {

using Row = NcclLog::Row;

std::string without_underscores(std::string_view name) {
  std::string word = lower_case(name);
  std::erase_if(word, [](char letter) { return letter == '_' || letter == '-'; });
  return word;
}

NcclLog read_any_form(const TextFile& file, Operation op) {
  const std::vector<TextFile::Line> lines = file.lines();
  const auto first = std::ranges::find_if(
      lines, [](const TextFile::Line& line) { return !line.text.starts_with("//"); });
  if (first != lines.end() && first->text.starts_with('{')) return read_json_log(file, op);
  std::optional<NcclLog> csv = read_csv_log(file);
  return csv ? std::move(*csv) : read_printed_log(file, op);
}

struct Column {
  std::string NcclVariant::* field;
  std::string_view name;
  std::string_view option;
  std::string_view usual;
};

// Keeps only the rows with one value in the column, since rows that differ in type, operator or
// root are not repeats of each other.
void keep_one_value(NcclLog& log, const Column& column, const NcclVariant& wanted,
                    const Location& where) {
  std::set<std::string> values;
  for (const Row& row : log.rows) values.insert(row.variant.*column.field);
  if (values.size() == 1 &&
      (values.contains("") || values.contains("none") || values.contains("-1")))
    return;
  std::string chosen = wanted.*column.field;
  if (chosen.empty() && values.size() == 1) return;
  const std::string listed = join({values.begin(), values.end()}, ", ");
  if (chosen.empty()) {
    chosen = column.usual;
    log.warnings.push_back(where.describe(
        fmt::format("has rows with the {} {}; those with {} are used, and {} chooses others",
                    column.name, listed, chosen, column.option)));
  }
  if (!values.contains(chosen)) {
    throw InputError(where, fmt::format("has no rows with the {} {}; choose one of {} with {}",
                                        column.name, chosen, listed, column.option));
  }
  std::erase_if(log.rows, [&](const Row& row) { return row.variant.*column.field != chosen; });
}

}  // namespace

std::optional<double> number_in(std::string_view word) {
  double value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  const bool is_whole_word = error == std::errc{} && end == word.data() + word.size();
  return is_whole_word && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

// The margin is wide because a time that does not fit its column is printed with only two digits.
bool is_consistent(const Row& row, double time_error) {
  const auto algbw_at = [&](double time_us) {
    return static_cast<double>(row.size) / std::max(time_us, 1e-9) / 1e3;
  };
  return row.time_us > 0 && row.algbw >= (0.94 * algbw_at(row.time_us + time_error)) - 0.011 &&
         row.algbw <= (1.06 * algbw_at(row.time_us - time_error)) + 0.011;
}

void note_launches(NcclLog& log, std::int64_t aggregated, std::int64_t graphs,
                   const Location& where) {
  if (aggregated <= 1 && graphs == 0) return;
  log.warnings.push_back(where.describe(
      "its calls were grouped (-m) or in a graph (-G), and are simulated as launched one by one"));
}

std::optional<Operation> tested_operation(std::string_view name) {
  const std::string word = without_underscores(name.substr(name.rfind('/') + 1));
  for (const std::string_view known : split_words(kTestedOperations)) {
    const std::string plain = without_underscores(known);
    if (word == plain || word.starts_with(plain + "perf")) return operation_named(known);
  }
  return std::nullopt;
}

NcclLog read_nccl_log(const std::string& path, Operation op, const NcclVariant& wanted) {
  const TextFile file(path);
  NcclLog log = read_any_form(file, op);
  keep_one_value(log, {&NcclVariant::type, "type", "-d", "float"}, wanted, file.at(0));
  keep_one_value(log, {&NcclVariant::redop, "redop", "-o", "sum"}, wanted, file.at(0));
  keep_one_value(log, {&NcclVariant::root, "root", "-r", "0"}, wanted, file.at(0));
  std::ranges::sort(log.rows, {}, [](const Row& row) { return std::pair(row.size, row.time_us); });
  log.rows.erase(std::ranges::unique(log.rows, {}, &Row::size).begin(), log.rows.end());
  return log;
}

}  // namespace netweave
