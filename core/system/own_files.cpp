#include "core/system/own_files.hpp"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <set>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/io/file_guard.hpp"
#include "core/io/file_hash.hpp"
#include "core/system/output_file.hpp"

namespace netweave {
namespace {

namespace fs = std::filesystem;

fs::path list_beside(const std::string& path) {
  return fs::path(path).replace_filename(".netweave-written");
}

// A line is a hash and a name.
std::set<std::string> listed_hashes(const std::string& path) {
  const std::string ending = fmt::format(" {}", fs::path(path).filename().string());
  std::set<std::string> hashes;
  std::ifstream list(list_beside(path));
  for (std::string line; std::getline(list, line);) {
    if (line.ends_with(ending)) hashes.insert(line.substr(0, line.size() - ending.size()));
  }
  return hashes;
}

void refuse_as_input(const std::string& path) {
  if (!FileGuard::is_input(path)) return;
  throw InputError(Location::in(path),
                   "is an input of this run and would be replaced; choose another folder");
}

}  // namespace

void claim_own_file(const std::string& path, bool is_known_as_ours) {
  refuse_as_input(path);
  std::error_code absent;
  if (is_known_as_ours || !fs::exists(path, absent) || is_listed_as_own(path)) return;
  throw InputError(Location::in(path),
                   "is not from this command and would be lost; choose another folder");
}

bool is_listed_as_own(const std::string& path) { return !listed_hashes(path).empty(); }

void keep_if_edited(const std::string& path, const Log& log, const std::string& known_sha256) {
  refuse_as_input(path);
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return;
  const std::string hash = sha256_of_file(path);
  if (hash == known_sha256 || listed_hashes(path).contains(hash)) return;
  const std::string kept = name_beside(path, "edited");
  fs::rename(path, kept, error);
  if (error) throw InputError(Location::in(path), "cannot be written: " + error.message());
  log.warning(Location::in(path).describe(fmt::format("may hold your changes, so it is kept as {}",
                                                      fs::path(kept).filename().string())));
}

void list_as_own(const std::string& path, const std::string& sha256) {
  if (listed_hashes(path).contains(sha256)) return;
  std::ofstream list(list_beside(path), std::ios::app);
  // The line break goes first, in case a full disk cut the last line short.
  list << fmt::format("\n{} {}", sha256, fs::path(path).filename().string());
  list.close();
  if (list) return;
  throw InputError(Location::in(list_beside(path).string()),
                   "cannot be written: " + std::generic_category().message(errno));
}

void write_own_file(const std::string& path, const std::function<void(std::ostream&)>& write,
                    const Log& log, const std::string& known_sha256) {
  keep_if_edited(path, log, known_sha256);
  write_text_file(path, write,
                  [&](const std::string& whole) { list_as_own(path, sha256_of_file(whole)); });
}

}  // namespace netweave
