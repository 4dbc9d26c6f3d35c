#include <algorithm>
#include <boost/tokenizer.hpp>
#include <cctype>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "core/text.hpp"
#include "workloads/flows/readers.hpp"
#include "workloads/hosts.hpp"

namespace netweave {
namespace {

using Cells = std::vector<std::string>;

// Without the empty cells that spreadsheets pad rows with.
Cells split_cells(const std::string& record, char separator) {
  using Separator = boost::escaped_list_separator<char>;
  Cells cells;
  for (const std::string& cell :
       boost::tokenizer<Separator>(record, Separator("", std::string(1, separator), "\""))) {
    cells.emplace_back(trim(cell));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

// Whether a cell that begins with a quote is still open, so that the next line continues it.
bool ends_inside_quotes(std::string_view record, char separator) {
  bool is_quoted = false;
  bool may_open = true;
  for (const char letter : record) {
    if (letter == '"' && (is_quoted || may_open)) {
      is_quoted = !is_quoted;
      may_open = true;  // a doubled quote
    } else if (letter != ' ') {
      may_open = letter == separator;
    }
  }
  return is_quoted;
}

struct Column {
  std::string_view name;
  std::string_view alias;
  std::optional<std::size_t> index = {};
  std::string unit = {};  // from a heading such as "start_us" or "Size (MB)"
};

struct Header {
  char separator;
  std::size_t width;
  Column src{"src", "source"};
  Column dst{"dst", "destination"};
  Column size{"size", "bytes"};
  Column start{"start", "start time"};
  Column traffic_class{"class", "traffic class"};
  Cells unknown = {};
  Cells repeated = {};
};

// The column's unit, which may be empty, if `heading` is a name of that column.
std::optional<std::string> match(const Column& column, std::string heading) {
  std::ranges::replace_if(
      heading,
      [](char letter) { return std::string_view("_()[]").find(letter) != std::string::npos; }, ' ');
  for (const std::string_view name : {column.alias, column.name}) {
    if (!fmt::format("{} ", lower_case(heading)).starts_with(fmt::format("{} ", name))) continue;
    std::string unit(trim(std::string_view(heading).substr(name.size())));
    if (unit.empty()) return unit;
    if (column.name == "size" && lower_case(unit) == "bytes") return "";
    try {
      // With a small b it is still this column, whose cells are then refused as bits or bytes.
      const std::string in_bytes =
          unit.ends_with('b') ? unit.substr(0, unit.size() - 1) + 'B' : unit;
      if (column.name == "size" && parse_size(fmt::format("1 {}", in_bytes)) > 0) return unit;
      if (column.name == "start" && parse_time(fmt::format("1 {}", unit)) > 0) return unit;
    } catch (const ValueError&) {
      return std::nullopt;
    }
  }
  return std::nullopt;
}

void add_heading(Header& header, const std::string& heading, std::size_t index) {
  for (Column* column :
       {&header.src, &header.dst, &header.size, &header.start, &header.traffic_class}) {
    if (const auto unit = match(*column, heading)) {
      if (column->index) header.repeated.push_back(heading);
      column->index = index;
      column->unit = *unit;
      return;
    }
  }
  if (!heading.empty()) header.unknown.push_back(heading);
}

std::optional<Header> as_header(std::string_view line) {
  if (line.starts_with('#')) line.remove_prefix(1);  // as numpy.savetxt writes it
  for (const char separator : {',', ';', '\t'}) {
    const Cells cells = split_cells(std::string(line), separator);
    Header header{separator, cells.size()};
    for (std::size_t index = 0; index < cells.size(); ++index) {
      add_heading(header, cells[index], index);
    }
    if (header.src.index && header.dst.index && header.size.index) return header;
  }
  return std::nullopt;
}

void check(const Header& header, const Location& where, const Settings& settings) {
  if (!header.repeated.empty()) {
    throw InputError(where, fmt::format("column '{}' is there twice", header.repeated.front()));
  }
  if (header.unknown.empty()) return;
  const std::string names = join(header.unknown, ", ");
  if (!header.start.index) {
    // One of them may be the start under another name, and all flows would then begin at once.
    throw InputError(where, fmt::format("no column is named start, and these are not known: {}; "
                                        "rename or remove them",
                                        names));
  }
  settings.warn(where, fmt::format("these columns are ignored: {}", names));
}

// As "1.000", which is a thousand where semicolons separate cells.
bool may_group_thousands(std::string_view cell) {
  const std::size_t point = cell.find_first_not_of("0123456789");
  return point >= 1 && point <= 3 && cell[0] != '0' && cell[point] == '.' &&
         std::min(cell.find_first_not_of("0123456789", point + 1), cell.size()) == point + 4;
}

Flow read_row(const Cells& cells, const Header& header, const Network& network) {
  if (cells.size() > header.width) {
    throw ValueError(fmt::format("has {} cells and the header {}; is there a '{}' inside a value?",
                                 cells.size(), header.width, header.separator));
  }
  const auto read = [&](const Column& column, bool is_required, const auto& use) {
    const std::size_t index = column.index.value_or(cells.size());
    std::string cell = index < cells.size() ? cells[index] : "";
    try {
      if (cell.empty() && is_required) throw ValueError("is empty");
      if (cell.empty()) return;
      if (header.separator == ';' && may_group_thousands(cell)) {
        throw ValueError(fmt::format(
            "the point in '{}' may mark decimals or thousands; write a whole number", cell));
      }
      if (std::isdigit(static_cast<unsigned char>(cell.back())) != 0) cell += column.unit;
      use(cell);
    } catch (const ValueError& error) {
      throw ValueError(fmt::format("{}: {}", column.name, error.what()));
    }
  };
  Flow flow;
  read(header.src, true, [&](const auto& cell) { flow.src = parse_host(cell, network); });
  read(header.dst, true, [&](const auto& cell) { flow.dst = parse_host(cell, network); });
  read(header.size, true, [&](const auto& cell) { flow.size = parse_size(cell); });
  read(header.start, false, [&](const auto& cell) { flow.start = parse_time(cell); });
  read(header.traffic_class, false,
       [&](const auto& cell) { flow.traffic_class = parse_traffic_class(cell); });
  return flow;
}

// The whole of the line, since a tab at its start is an empty cell.
std::string_view untrimmed(const TextFile& file, std::string_view line) {
  const std::string_view text = file.text();
  const auto begin = static_cast<std::size_t>(line.data() - text.data());
  const std::size_t first = text.find_last_of("\r\n", begin) + 1;
  return text.substr(first, begin + line.size() - first);
}

Traffic read_rows(const TextFile& file, std::span<const TextFile::Line> lines, const Header& header,
                  const Network& network) {
  Traffic traffic;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    if (is_comment(line->text)) continue;
    const int number = line->number;
    std::string record(untrimmed(file, line->text));
    for (bool is_open = ends_inside_quotes(record, header.separator); is_open;) {
      if (++line == lines.end()) throw InputError(file.at(number), "a quote is never closed");
      is_open = ends_inside_quotes(fmt::format("\"{}", line->text), header.separator);
      record.append(" ").append(line->text);
    }
    const Cells cells = split_cells(record, header.separator);
    if (cells.empty()) continue;
    traffic.flows.push_back(file.reading(number, [&] { return read_row(cells, header, network); }));
  }
  if (traffic.flows.empty()) throw InputError(file.at(0), "has a header but no flows");
  return traffic;
}

}  // namespace

Traffic read_csv_flows(const TextFile& file, const Settings& settings, const Network& network) {
  constexpr std::size_t kMostTitleLines = 100;
  const std::vector<TextFile::Line> lines = file.lines();
  for (std::size_t index = 0; index < std::min(lines.size(), kMostTitleLines); ++index) {
    const TextFile::Line& line = lines[index];
    if (const auto header = as_header(untrimmed(file, line.text))) {
      check(*header, file.at(line.number), settings);
      return read_rows(file, std::span(lines).subspan(index + 1), *header, network);
    }
    if (std::isdigit(static_cast<unsigned char>(line.text.front())) != 0) {
      settings.warn(file.at(line.number), "this line is above the header, so it is ignored");
    }
  }
  throw InputError(file.at(lines.front().number),
                   "no header names the columns; the first row should be src,dst,size,start");
}

}  // namespace netweave
