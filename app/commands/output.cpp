#include "app/commands/output.hpp"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <optional>

#include "app/commands/process.hpp"
#include "core/error.hpp"
#include "core/io/staged_file.hpp"

namespace netweave {

void refuse_to_replace(const std::string& output, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    if (std::error_code absent; std::filesystem::equivalent(output, input, absent)) {
      throw InputError(Location::in(output),
                       "is an input of this run; give the output another name");
    }
  }
}

std::string try_output(const std::string& path) {
  const SignalsHeld held;
  const StagedFile trial(path);
  return trial.destination();
}

void write_text_file(const std::string& path, const std::function<void(std::ostream&)>& write) {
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
  file.commit(file.destination());
}

}  // namespace netweave
