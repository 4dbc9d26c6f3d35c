#include "app/installation.hpp"

#include <filesystem>

#include "core/system/loaded_files.hpp"

namespace netweave {

namespace fs = std::filesystem;

std::string shipped_folder(std::string_view name) {
  const fs::path beside = fs::path(library_path()).parent_path();
  for (const char* data : {"share/netweave", NETWEAVE_DATA_FROM_LIBRARY}) {
    std::error_code absent;
    const fs::path folder = fs::canonical(beside / data / name, absent);
    if (!absent) return folder.string();
  }
  return {};
}

}  // namespace netweave
