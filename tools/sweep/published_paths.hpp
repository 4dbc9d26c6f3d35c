#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "tools/sweep/plan.hpp"

namespace netweave::sweep {

// Takes the absolute paths out of plans, for a manifest that others will read. A path becomes
// relative. Where that would lead through the root, and so spell the whole path out, its folder
// becomes external-1, external-2 and so on.
class PublishedPaths {
 public:
  explicit PublishedPaths(const std::string& folder) : folder_(folder) {}

  // The directory and the files' names then count from the folder. Paths in the name, the command
  // and a scenario's text count from where a relative one does there.
  void rewrite(Plan& plan);

 private:
  std::string stand_in(const std::filesystem::path& folder);
  std::string file(const std::filesystem::path& path, const std::filesystem::path& base);
  std::string text(const std::string& text, const std::filesystem::path& base, const Plan& plan);

  std::filesystem::path folder_;
  std::map<std::filesystem::path, std::size_t> externals_;
};

}  // namespace netweave::sweep
