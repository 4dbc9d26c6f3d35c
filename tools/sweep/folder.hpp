#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/summary/summary.hpp"
#include "tools/sweep/plan.hpp"

namespace netweave::sweep {

inline constexpr std::int64_t kFolderFormat = 1;
inline constexpr std::size_t kPlanKeyDigits = 12;

// A run's statuses beyond those of a simulation. None has a result file.
inline constexpr std::string_view kPending = "pending";
inline constexpr std::string_view kTimeout = "timeout";
inline constexpr std::string_view kOutOfMemory = "out_of_memory";
inline constexpr std::string_view kError = "error";

// How a run ended.
struct Record {
  std::string status{kPending};
  Summary summary = {};
  std::vector<std::string> diagnosis = {};
  std::vector<std::string> warnings = {};
  std::vector<std::string> expect_misses = {};
  std::string sha256 = {};  // of the result file; empty for none
  std::int64_t bytes = 0;   // likewise
  double limit = 0;         // that it met, in seconds or bytes

  // Whether it ended as its scenario meant it to.
  [[nodiscard]] bool is_sound() const { return status == "complete" || status == "time_limit"; }
};

// A sweep's output folder, which any number of processes and machines may use at once. Each file
// appears whole. What cannot be written is thrown as an InputError.
class Folder {
 public:
  // Checks that the path can be one, and changes nothing. Without a path it holds nothing.
  explicit Folder(const std::optional<std::string>& given);
  // The folder at a path() that a sweep has created, unchecked. It takes no locks.
  static Folder for_worker(std::string path) { return {std::move(path), -1}; }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  // Refuses where renewing the summary would replace an input, or a file that is no sweep's.
  void claim_summary() const;
  // What the manifest vouches for, by name. It does so for itself in a folder without the list of
  // our own files.
  [[nodiscard]] std::map<std::string, std::string> published_hashes() const;

  // Before anything is written or locked.
  void create();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string file(std::string_view name) const;
  [[nodiscard]] std::string result_path(const std::string& id) const;
  // For a run's files while it goes on.
  [[nodiscard]] std::string work_path(const std::string& id) const;

  // Pending where there is none, or where the result file that it speaks of is not whole.
  [[nodiscard]] Record record(const std::string& id) const;
  void store(const std::string& id, const Record& record) const;
  // Whether the result file is there in full length, but with another hash. Reads all of it.
  [[nodiscard]] bool has_changed_result(const std::string& id) const;
  // Makes the run pending. Returns where its file is now.
  [[nodiscard]] std::string set_result_aside(const std::string& id) const;

  [[nodiscard]] std::optional<Plan> plan(const std::string& key) const;
  // Sorted by name.
  [[nodiscard]] std::vector<Plan> plans() const;
  void store(const Plan& plan) const;

  // Locks on names, against other processes. They end with this one, however it ends.
  [[nodiscard]] bool try_lock(std::string_view name) const;
  void lock(std::string_view name) const;
  void unlock(std::string_view name) const;

 private:
  Folder(std::string path, int locks) : path_(std::move(path)), locks_(locks) {}

  [[nodiscard]] Record stored_record(const std::string& id) const;
  [[nodiscard]] int set_lock(std::string_view name, int command, int type) const;

  std::string path_;
  int locks_ = -1;
};

}  // namespace netweave::sweep
