#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace netweave {

// While it lives, the process remembers each file that it reads, and no StagedFile replaces one.
// Readers and writers report here themselves, so a command lists neither. One lives at a time, for
// the length of a command. Any thread may call the functions, which do nothing without a guard.
class FileGuard {
 public:
  // A device and an inode, which are the same under every name of a file.
  using FileId = std::pair<std::uint64_t, std::uint64_t>;

  struct Snapshot {
    std::map<FileId, std::string> paths;  // of the inputs
    std::map<FileId, std::string> piped;  // the bytes that each pipe gave
  };

  FileGuard();
  FileGuard(const FileGuard&) = delete;
  FileGuard& operator=(const FileGuard&) = delete;
  ~FileGuard();

  static void note_input(const std::string& path);
  // Under any name, by a hard link too.
  static bool is_input(const std::string& path);
  // Throws an InputError where `output` is one.
  static void refuse_input(const std::string& output);
  // The ordinary files among the inputs, as absolute paths.
  static std::vector<std::string> inputs();

  // A pipe gives its bytes once. Only the first call for one uses `read`; the rest get the same.
  static std::string read_pipe(const std::string& path, const std::function<std::string()>& read);

  // By these a child process takes over what its parent has read.
  static Snapshot snapshot();
  static void restore(Snapshot snapshot);

 private:
  struct Ledger;

  static Ledger*& active();

  std::unique_ptr<Ledger> ledger_;
};

}  // namespace netweave
