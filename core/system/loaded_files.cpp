#include "core/system/loaded_files.hpp"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

namespace netweave {

std::string program_path() { return std::filesystem::read_symlink("/proc/self/exe").string(); }

std::string library_path() {
  static constexpr char kInLibrary = 0;
  return file_holding(&kInLibrary);
}

std::string file_holding(const void* address) {
  Dl_info symbol{};
  link_map* file = nullptr;
  const bool is_found =
      ::dladdr1(address, &symbol, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP) != 0;
  // The loader gives the program itself no name.
  if (!is_found || *file->l_name == '\0') return program_path();
  return std::filesystem::weakly_canonical(file->l_name).string();
}

}  // namespace netweave
