#include "core/io/file_guard.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "core/error.hpp"

namespace netweave {
namespace {

namespace fs = std::filesystem;

std::optional<FileGuard::FileId> id_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileGuard::FileId(status.st_dev, status.st_ino);
}

}  // namespace

struct FileGuard::Ledger {
  std::mutex mutex;
  std::map<FileId, std::string> inputs;
  std::map<FileId, std::string> piped;
};

FileGuard::Ledger*& FileGuard::active() {
  static Ledger* ledger = nullptr;
  return ledger;
}

FileGuard::FileGuard() : ledger_(std::make_unique<Ledger>()) { active() = ledger_.get(); }
FileGuard::~FileGuard() { active() = nullptr; }

void FileGuard::note_input(const std::string& path) {
  const std::optional<FileId> id = id_of(path);
  if (active() == nullptr || !id) return;
  const std::scoped_lock lock(active()->mutex);
  active()->inputs[*id] = path;
}

bool FileGuard::is_input(const std::string& path) {
  const std::optional<FileId> id = id_of(path);
  if (active() == nullptr || !id) return false;
  const std::scoped_lock lock(active()->mutex);
  const auto found = active()->inputs.find(*id);
  // The id of an input that was deleted may have gone to another file.
  return found != active()->inputs.end() && id_of(found->second) == id;
}

void FileGuard::refuse_input(const std::string& output) {
  if (!is_input(output)) return;
  throw InputError(Location::in(output), "is an input of this run; give the output another name");
}

std::vector<std::string> FileGuard::inputs() {
  std::vector<std::string> paths;
  if (active() == nullptr) return paths;
  const std::scoped_lock lock(active()->mutex);
  for (const auto& [id, path] : active()->inputs) {
    std::error_code gone;
    const fs::path file = fs::canonical(path, gone);
    if (fs::is_regular_file(file, gone)) paths.push_back(file.string());
  }
  std::ranges::sort(paths);
  return paths;
}

std::string FileGuard::read_pipe(const std::string& path,
                                 const std::function<std::string()>& read) {
  const std::optional<FileId> id = id_of(path);
  if (active() == nullptr || !id) return read();
  const std::scoped_lock lock(active()->mutex);
  auto& piped = active()->piped;
  if (!piped.contains(*id)) piped.emplace(*id, read());
  return piped.at(*id);
}

FileGuard::Snapshot FileGuard::snapshot() {
  if (active() == nullptr) return {};
  const std::scoped_lock lock(active()->mutex);
  return {active()->inputs, active()->piped};
}

void FileGuard::restore(Snapshot snapshot) {
  if (active() == nullptr) return;
  const std::scoped_lock lock(active()->mutex);
  active()->inputs = std::move(snapshot.paths);
  active()->piped = std::move(snapshot.piped);
}

}  // namespace netweave
