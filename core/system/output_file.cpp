#include "core/system/output_file.hpp"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <optional>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/io/staged_file.hpp"
#include "core/system/process.hpp"

namespace netweave {

namespace fs = std::filesystem;

std::string try_output(const std::string& path) {
  const SignalsHeld held;
  const StagedFile trial(path);
  return trial.destination();
}

void write_text_file(const std::string& path, const std::function<void(std::ostream&)>& write,
                     const std::function<void(const std::string&)>& when_whole) {
  std::optional<SignalsHeld> held(std::in_place);
  StagedFile file(path);
  const std::string temporary = file.temporary_path();
  const RemovedOnSignal guard(temporary.c_str());
  held.reset();
  std::ofstream stream(temporary, std::ios::binary);
  write(stream);
  stream.close();
  if (!stream) {
    throw InputError(Location::in(path),
                     "cannot be written: " + std::generic_category().message(errno));
  }
  if (when_whole) when_whole(temporary);
  file.commit(file.destination());
}

std::string name_beside(const std::string& path, const std::string& mark,
                        const std::function<bool(const std::string&)>& may_replace) {
  for (int count = 1;; ++count) {
    fs::path name = path;
    name.replace_extension(fmt::format(".{}{}{}", mark, count > 1 ? fmt::format("-{}", count) : "",
                                       name.extension().string()));
    std::error_code absent;
    if (!fs::exists(fs::symlink_status(name, absent))) return name.string();
    if (may_replace && may_replace(name.string())) return name.string();
  }
}

}  // namespace netweave
