#include "tools/sweep/dataset.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <ostream>
#include <set>
#include <unordered_map>

#include "core/format.hpp"
#include "core/io/csv.hpp"
#include "core/io/file_hash.hpp"
#include "core/io/staged_file.hpp"
#include "core/quantity.hpp"
#include "core/system/own_files.hpp"
#include "core/text.hpp"
#include "sim/version.hpp"
#include "tools/sweep/amount.hpp"
#include "tools/sweep/columns.hpp"
#include "tools/sweep/published_paths.hpp"

namespace netweave::sweep {
namespace {

using Json = nlohmann::ordered_json;
using Value = Summary::Value;

constexpr double kNoNumber = std::numeric_limits<double>::quiet_NaN();

struct Column {
  Label label;
  std::vector<Value> cells = {};
  bool is_parameter = false;

  template <class T>
  [[nodiscard]] std::size_t count() const {
    return std::ranges::count_if(cells,
                                 [](const Value& one) { return std::holds_alternative<T>(one); });
  }
};

std::string text_of(const Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return std::to_string(*whole);
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{}", *real);
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr ? *text : "";
}

double number_of(const Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<double>(*whole);
  const auto* real = std::get_if<double>(&value);
  return real != nullptr ? *real : kNoNumber;
}

// The parameter in base units; empty where its values have none, or several.
std::optional<Column> magnitudes_of(const Column& parameter) {
  Column column{.label = parameter.label};
  std::optional<Amount> kind;
  std::unordered_map<std::string, std::optional<Amount>> parsed;
  for (const Value& cell : parameter.cells) {
    const auto [entry, is_new] = parsed.try_emplace(text_of(cell));
    if (is_new) entry->second = parse_amount(entry->first);
    const std::optional<Amount>& amount = entry->second;
    column.cells.emplace_back(amount ? amount->magnitude() : kNoNumber);
    if (!amount) continue;
    if (!kind) kind = amount;
    const auto dimension = shared_dimension(*kind, *amount);
    if (!dimension) return std::nullopt;
    kind = {std::max(std::abs(kind->value), std::abs(amount->value)), *dimension};
  }
  if (!kind) return std::nullopt;
  column.label.units = kind->units();
  return column;
}

// A parameter whose values are all plain numbers becomes a column of numbers, unless that would
// make one of two labels such as 1.1 and 1.10.
void make_numeric(Column& column) {
  std::vector<Value> numbers;
  std::map<double, std::string> spellings;
  try {
    for (const Value& cell : column.cells) {
      const std::string text = text_of(cell);
      if (text.empty()) {
        numbers.emplace_back();
      } else if (text.find_first_not_of("-0123456789") == std::string::npos) {
        numbers.emplace_back(parse_integer(text));
      } else {
        numbers.emplace_back(parse_number(text));
      }
      if (text.empty() || !column.label.name.starts_with('$')) continue;
      if (spellings.try_emplace(number_of(numbers.back()), text).first->second != text) return;
    }
    column.cells = std::move(numbers);
  } catch (const ValueError&) {
    return;
  }
}

// Each run, with the values that the plan gives it.
auto labelled_runs(const Plan& plan) {
  std::set<std::pair<std::string_view, std::map<std::string_view, std::string_view>>> runs;
  for (const PlannedPoint& point : plan.points) {
    std::map<std::string_view, std::string_view> values;
    for (std::size_t i = 0; i < point.cells.size(); ++i) {
      if (!point.cells[i].empty()) values[plan.parameters[i]] = point.cells[i];
    }
    for (const std::string& id : point.runs) runs.emplace(id, values);
  }
  return runs;
}

// Moving a folder or a scenario gives a sweep a second plan of the same name. A plan whose rows a
// namesake has too is left out, and namesakes that remain are told apart by their keys.
std::vector<Plan> distinct_plans(const Folder& folder) {
  std::vector<Plan> plans = folder.plans();
  for (auto plan = plans.begin(); plan != plans.end();) {
    const bool is_covered = std::ranges::any_of(plans, [&](const Plan& other) {
      return other.key != plan->key && other.name == plan->name &&
             std::ranges::includes(labelled_runs(other), labelled_runs(*plan));
    });
    plan = is_covered ? plans.erase(plan) : plan + 1;
  }
  PublishedPaths paths(folder.path());
  for (Plan& plan : plans) paths.rewrite(plan);
  std::map<std::string, int> uses;
  for (const Plan& plan : plans) ++uses[plan.name];
  for (Plan& plan : plans) {
    if (uses[plan.name] > 1) plan.name += fmt::format(" ({})", plan.key);
  }
  return plans;
}

// The summary, a column at a time. Its columns are whatever the records hold.
class Dataset {
 public:
  explicit Dataset(const Folder& folder) : folder_(folder), plans_(distinct_plans(folder)) {
    for (const char* key : {"id", "status", "digest", "sweep", "point", "repeat", "seed"})
      column(key);
    for (const Plan& plan : plans_) {
      for (const std::string& name : plan.parameters) add_parameter(name);
    }
    // So that scripts find their columns, though no run has ended.
    for (const Summary::Entry& blank : summarize({}).entries) column(blank.key);
    for (const Plan& plan : plans_) add_rows(plan);
    std::ranges::stable_partition(columns_, [](const Column& one) { return !is_message(one); });
    for (Column& one : columns_) {
      one.cells.resize(rows_);
      if (!one.is_parameter) continue;
      if (auto magnitudes = magnitudes_of(one)) magnitudes_.push_back(std::move(*magnitudes));
      make_numeric(one);
    }
  }

  void write_csv(std::ostream& out) const {
    std::string line;
    const auto add = [&](const std::string& text, bool is_users) {
      line += is_users && !text.empty() ? csv_text_cell(text) : text;
      line += ',';
    };
    const auto end_line = [&] {
      line.back() = '\n';
      out << std::exchange(line, {});
    };
    for (const Column& one : columns_) {
      const std::string& name = one.label.name;
      add(name,
          name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.$") != std::string::npos);
    }
    end_line();
    for (std::size_t row = 0; row < rows_; ++row) {
      for (const Column& one : columns_) {
        constexpr std::ptrdiff_t kOwnWords = 3;  // id, status and digest
        const Value& cell = one.cells[row];
        add(text_of(cell),
            &one - columns_.data() >= kOwnWords && std::holds_alternative<std::string>(cell));
      }
      end_line();
    }
  }

  void write_hdf5(const std::string& path) const {
    hdf5::Group file = hdf5::Group::create_file(path);
    write_table({file, "runs", "run"}, columns_);
    write_table({file, "magnitudes", "run"}, magnitudes_);
    file.set_attribute("format_version", kFolderFormat);
    file.set_attribute("netweave_version", std::string(version()));
    file.complete_file();
  }

  [[nodiscard]] Json manifest() const {
    Json json{{"format_version", kFolderFormat},
              {"netweave_version", version()},
              {"runs", rows_},
              {"statuses", statuses_},
              {"parameters", parameters_}};
    for (const Plan& plan : plans_) {
      json["sweeps"].push_back({{"name", plan.name},
                                {"plan", "sweeps/" + plan.key + ".json"},
                                {"model_version", plan.model},
                                {"command", plan.command},
                                {"directory", plan.directory},
                                {"sources", plan.sources},
                                {"inputs", plan.inputs},
                                {"plugins", plan.plugins}});
    }
    for (const Column& one : columns_) {
      json["columns"].push_back({{"name", one.label.name},
                                 {"units", one.label.units},
                                 {"description", one.label.long_name}});
    }
    Json& files = json["files"];
    for (const char* name : {"summary.csv", "summary.h5"}) {
      files.push_back({{"path", name}, {"sha256", sha256_of_file(folder_.file(name))}});
    }
    for (const auto& [id, hash] : hashes_) {
      files.push_back({{"path", "runs/" + id + ".h5"}, {"sha256", hash}});
    }
    return json;
  }

 private:
  static bool is_message(const Column& one) {
    const std::string& name = one.label.name;
    return name == "diagnosis" || name == "warnings" || name == "expect_misses";
  }

  Column& column(const std::string& key, const Summary& run = {}) {
    const auto [entry, is_new] = places_.try_emplace(key, columns_.size());
    return is_new ? columns_.emplace_back(labels_.of(key, run)) : columns_[entry->second];
  }

  void add_parameter(const std::string& name) {
    Column& one = column(name);
    if (std::exchange(one.is_parameter, true)) return;
    one.label = {name, "1", name.starts_with('$') ? "swept variable" : "swept key of the scenario"};
    parameters_.push_back(name);
  }

  static void put(Column& one, std::size_t row, Value value) {
    if (one.cells.size() <= row) one.cells.resize(row + 1);
    one.cells[row] = std::move(value);
  }

  // Each sweep has its own row for a run that several share. So have points that differ in their
  // values, though they come to the same scenario.
  void add_rows(const Plan& plan) {
    std::set<std::pair<std::string_view, std::vector<std::string>>> seen;
    for (const PlannedPoint& point : plan.points) {
      for (std::int64_t repeat = 0; repeat < std::ssize(point.runs); ++repeat) {
        const PlannedRun run{&point, repeat};
        if (!seen.emplace(run.id(), point.cells).second) continue;
        const std::size_t row = add_row(plan, run);
        for (std::size_t i = 0; i < point.cells.size(); ++i) {
          if (point.cells[i].empty() || plan.parameters[i] == "seed") continue;
          put(column(plan.parameters[i]), row, point.cells[i]);
        }
      }
    }
  }

  std::size_t add_row(const Plan& plan, const PlannedRun& run) {
    Record record = folder_.record(run.id());
    const auto set = [&](const std::string& key, Value value) {
      put(column(key), rows_, std::move(value));
    };
    set("digest", "");
    for (const Summary::Entry& entry : record.summary.entries) {
      Column* place = &column(entry.key, record.summary);
      // Where a swept path is also a figure's key, the figure steps aside.
      if (place->is_parameter) {
        place = &column("summary." + entry.key);
        place->label = labels_.of(entry.key, record.summary);
        place->label.name = "summary." + entry.key;
      }
      put(*place, rows_, entry.value);
    }
    set("id", run.id());
    set("status", record.status);
    set("sweep", plan.name);
    set("point", run.point->id);
    set("repeat", run.repeat);
    set("seed", run.seed());
    set("diagnosis", join(record.diagnosis, "; "));
    set("expect_misses", join(record.expect_misses, "; "));
    set("warnings", join(record.warnings, "; "));
    ++statuses_[record.status];
    if (!record.sha256.empty()) hashes_[run.id()] = record.sha256;
    return rows_++;
  }

  // Integers with a gap become floats, since only those have a value for "none".
  void write_table(Table table, const std::vector<Column>& columns) const {
    table.add_rows(rows_);
    for (const Column& one : columns) {
      if (one.count<std::string>() > 0) {
        std::vector<std::string> texts(rows_);
        std::ranges::transform(one.cells, texts.begin(), text_of);
        table.add_column(one.label, texts, std::identity{});
      } else if (one.count<std::int64_t>() == rows_) {
        table.add_column(one.label, one.cells,
                         [](const Value& cell) { return std::get<std::int64_t>(cell); });
      } else {
        table.add_column(one.label, one.cells, number_of);
      }
    }
  }

  const Folder& folder_;
  ColumnLabels labels_;
  std::vector<Plan> plans_;
  std::vector<Column> columns_;
  std::vector<Column> magnitudes_;
  std::unordered_map<std::string, std::size_t> places_;  // in columns_, while rows are added
  std::vector<std::string> parameters_;
  std::map<std::string, std::size_t> statuses_;
  std::map<std::string, std::string> hashes_;
  std::size_t rows_ = 0;
};

}  // namespace

void collect(const Folder& folder, const Log& log) {
  // Whoever writes last has then also read last.
  folder.lock("summary");
  const Dataset dataset(folder);
  std::map<std::string, std::string> known = folder.published_hashes();
  keep_if_edited(folder.file("summary.h5"), log, known["summary.h5"]);
  StagedFile staged(folder.file("summary.h5"));
  try {
    dataset.write_hdf5(staged.temporary_path());
  } catch (const hdf5::Error& error) {
    throw InputError(Location::in(staged.destination()),
                     fmt::format("cannot be written: {}", error.what()));
  }
  const auto renew = [&](const char* name, const std::function<void(std::ostream&)>& write) {
    write_own_file(folder.file(name), write, log, known[name]);
  };
  renew("summary.csv", [&](std::ostream& out) { dataset.write_csv(out); });
  list_as_own(folder.file("summary.h5"), sha256_of_file(staged.temporary_path()));
  staged.commit(staged.destination());
  renew("manifest.json", [&](std::ostream& out) {
    out << dataset.manifest().dump(1, ' ', false, Json::error_handler_t::replace) << '\n';
  });
  folder.unlock("summary");
}

}  // namespace netweave::sweep
