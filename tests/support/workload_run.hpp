#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "core/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/ideal_network.hpp"
#include "tests/support/settings.hpp"
#include "workloads/workload.hpp"

namespace netweave::test {

// A file in a folder of its own, both removed with it.
class InputFile {
 public:
  InputFile(const std::string& name, const std::string& content) {
    std::string folder = (std::filesystem::temp_directory_path() / "netweave-XXXXXX").string();
    REQUIRE(mkdtemp(folder.data()) != nullptr);
    path_ = std::filesystem::path(folder) / name;
    std::ofstream(path_, std::ios::binary) << content;
  }
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() {
    std::error_code ignored;
    std::filesystem::remove_all(path_.parent_path(), ignored);
  }

  [[nodiscard]] std::string path() const { return path_.string(); }

 private:
  std::filesystem::path path_;
};

// A workload, run to its end on an ideal network.
struct WorkloadRun {
  WorkloadRun(const std::string& yaml, IdealNetwork ideal)
      : network(std::move(ideal)),
        settings(settings_from("workload", yaml)),
        workload(settings.make<WorkloadMaker>(static_cast<Network&>(network))) {
    network.run();
  }

  void require_complete() const {
    REQUIRE(network.waiting().empty());
    REQUIRE(network.total_bytes() == workload->total_bytes());
  }
  [[nodiscard]] std::string warnings() const { return join(settings.findings().warnings, "\n"); }
  [[nodiscard]] std::string noted(const std::string& key) const {
    for (const auto& [path, value] : settings.findings().derived) {
      if (path == key) return value;
    }
    return {};
  }

  IdealNetwork network;
  Settings settings;
  std::unique_ptr<Workload> workload;
};

// The message that the workload is refused with, at set-up.
inline std::string refusal(const std::string& yaml, IdealNetwork network) {
  try {
    settings_from("workload", yaml).make<WorkloadMaker>(static_cast<Network&>(network));
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace netweave::test
