#include "sim/result/result_source.hpp"

#include <algorithm>
#include <filesystem>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/io/file_guard.hpp"
#include "core/io/yaml.hpp"
#include "sim/result/unknown_cells.hpp"

namespace netweave {

hdf5::Source open_result(const std::string& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) {
    throw InputError(Location::in(path),
                     std::filesystem::is_directory(path, error)
                         ? "is a folder; name a file of its runs/, or export it as Parquet"
                         : "there is no such file");
  }
  hdf5::Source result = hdf5::Source::open_file(path);
  if (!result.has_attribute("format_version")) throw hdf5::Error("it has no format_version");
  if (result.integer_attribute("format_version") > kResultFormatVersion) {
    throw InputError(Location::in(path), "is from a newer netweave; read it with that one");
  }
  // Repeating the run needs these, so no output may replace them.
  for (const char* table : {"inputs", "plugins"}) {
    for (const auto& [file, hash] : listed_files(result, table)) FileGuard::note_input(file);
  }
  return result;
}

std::vector<std::pair<std::string, std::string>> listed_files(const hdf5::Source& result,
                                                              const std::string& table) {
  if (!result.has(table)) return {};
  const auto paths = result.open(table).open("path").read<std::string>();
  const auto hashes = result.open(table).open("sha256").read<std::string>();
  std::vector<std::pair<std::string, std::string>> files;
  files.reserve(paths.size());
  for (std::size_t row = 0; row < paths.size(); ++row)
    files.emplace_back(paths[row], hashes.at(row));
  return files;
}

bool is_of_flows(const hdf5::Source& result) {
  return result.has_attribute("engine") && result.text_attribute("engine") == "flow";
}

bool has_packets(const hdf5::Source& result) {
  return !is_of_flows(result) ||
         std::ranges::any_of(result.open("links").open("pauses").read<std::int64_t>(),
                             [](std::int64_t count) { return count != kUnknown<std::int64_t>; });
}

bool has_replays(const hdf5::Source& result) {
  return !is_of_flows(result) && result.has_attribute("reuse_skipped_bytes") &&
         result.integer_attribute("reuse_skipped_bytes") > 0;
}

void reading_result(const std::string& path, const std::function<void()>& read) {
  try {
    read();
  } catch (const hdf5::Error& error) {
    throw InputError(Location::in(path),
                     fmt::format("is not a whole result of 'netweave run -o': {}", error.what()));
  } catch (const std::out_of_range&) {
    throw InputError(Location::in(path), "is damaged: its tables do not fit each other");
  }
}

Config stored_scenario(const hdf5::Source& result) {
  return parse_yaml(result.open("scenario").read<std::string>().at(0), Location::in("/scenario"));
}

const Config& stored_value(const Config& parent, std::string_view path) {
  const std::size_t dot = path.find('.');
  const Config* found = parent.find(path.substr(0, dot));
  if (found == nullptr) throw hdf5::Error(fmt::format("its scenario has no '{}'", path));
  return dot == std::string_view::npos ? *found : stored_value(*found, path.substr(dot + 1));
}

const Config& stored_transport(const Config& scenario, const Config& workload) {
  const Config* own = workload.find("transport");
  return own != nullptr && own->is_map() ? *own : stored_value(scenario, "transport");
}

}  // namespace netweave
