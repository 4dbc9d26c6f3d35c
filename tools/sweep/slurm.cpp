#include "tools/sweep/slurm.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <ostream>

#include "core/format.hpp"
#include "core/system/own_files.hpp"
#include "core/text.hpp"

namespace netweave::sweep {
namespace {

std::string quoted_word(const std::string& word) {
  const auto is_safe = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=.,:/@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_safe)) return word;
  std::string text = "'";
  for (const char letter : word) text += letter == '\'' ? "'\\''" : std::string(1, letter);
  return text + "'";
}

// Empty on a machine without Slurm.
std::string site_configuration() {
  std::string text;
  // NOLINTNEXTLINE(bugprone-command-processor): the command holds none of the user's text.
  FILE* pipe = ::popen("scontrol show config 2>/dev/null </dev/null", "r");
  if (pipe == nullptr) return text;
  for (std::array<char, 4096> line{}; std::fgets(line.data(), line.size(), pipe) != nullptr;) {
    text += line.data();
  }
  ::pclose(pipe);
  return text;
}

// From `NAME = 12` or `NAME=12`.
std::optional<int> setting_in(std::string_view text, std::string_view name) {
  const std::size_t place = text.find(name);
  if (place == std::string_view::npos) return std::nullopt;
  text.remove_prefix(std::min(text.find_first_not_of(" =", place + name.size()), text.size()));
  int value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) {
    return std::nullopt;
  }
  return value;
}

}  // namespace

// By slurm.conf(5), indices are below MaxArraySize, and max_array_tasks may bound their count.
int tasks_that_fit(int wanted, const Log& log) {
  constexpr int kDefaultMaxArraySize = 1001;
  const std::string site = site_configuration();
  const std::optional<int> size = setting_in(site, "MaxArraySize");
  const int most = std::min(size.value_or(kDefaultMaxArraySize),
                            setting_in(site, "max_array_tasks").value_or(wanted));
  if (most >= wanted) return wanted;
  if (most < 1) throw InputError("--slurm: this site allows no job arrays; use --jobqueue slurm");
  log.warning(fmt::format("--slurm: {} tasks share the runs in place of {}, since {}", most, wanted,
                          size
                              ? "this site's job arrays may have no more"
                              : "that is Slurm's default MaxArraySize and scontrol gave no other"));
  return most;
}

std::string shell_line(const std::vector<std::string>& words) {
  std::vector<std::string> safe(words.size());
  std::ranges::transform(words, safe.begin(), quoted_word);
  return join(safe, " ");
}

std::string write_slurm_script(const Folder& folder, const Plan& plan,
                               const std::vector<std::string>& command, int tasks, int cores,
                               const Log& log) {
  // sbatch has no way to quote these in a directive, and expands % in a log's whole path.
  if (folder.path().find_first_of("\"\\%\r\n") != std::string::npos) {
    throw InputError(Location::in(folder.path()),
                     "Slurm cannot take a path with \", \\, % or a line break; choose another");
  }
  std::error_code reported_below;
  std::filesystem::create_directory(folder.file("slurm"), reported_below);
  std::string path = folder.file("slurm/" + plan.key + ".sbatch");
  const auto write = [&](std::ostream& out) {
    out << fmt::format(R"(#!/bin/sh
#SBATCH --job-name=netweave
#SBATCH --array=0-{0}
#SBATCH --ntasks=1
#SBATCH --cpus-per-task={1}
#SBATCH --output="{2}/%A_%a.log"
# Give sbatch your site's partition, account, time and memory. Submitting this again does only
# the runs that are missing. Each task renews the summary as it ends.
cd {3} || exit
exec {4} --shard "$SLURM_ARRAY_TASK_ID/{5}"
)",
                       tasks - 1, cores, folder.file("slurm"), quoted_word(plan.directory),
                       shell_line(command), tasks);
  };
  write_own_file(path, write, log);
  return path;
}

}  // namespace netweave::sweep
