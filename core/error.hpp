#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace netweave {

// Who chose a value. A preset's value gives way where a user's stays.
enum class Author : std::uint8_t { file, command_line, preset, fallback };

struct KeyUse;

// Where a piece of input came from: a file, a preset or a command-line flag.
struct Location {
  std::shared_ptr<const std::string> source;
  int line = 0;  // from 1; 0 when it has none
  Author author = Author::file;
  std::shared_ptr<KeyUse> use = {};  // only for a value of the user's, in a settled scenario

  static Location in(std::string source, int line = 0);
  [[nodiscard]] Location at_line(int other) const { return {source, other, author}; }
  [[nodiscard]] bool is_users() const {
    return author == Author::file || author == Author::command_line;
  }
  // Compares the names, since a sweep's worker holds its own copies of them.
  [[nodiscard]] bool has_source_of(const Location& other) const {
    return source == other.source || (source && other.source && *source == *other.source);
  }
  // "file:line: message"
  [[nodiscard]] std::string describe(std::string_view message) const;
};

// A fault in what the user gave, which the program reports with exit code 2.
class InputError : public std::runtime_error {
 public:
  explicit InputError(const std::string& message) : std::runtime_error(message) {}
  InputError(const Location& where, std::string_view message)
      : std::runtime_error(where.describe(message)) {}
};

// A value that cannot be read. The caller, which knows the place, turns it into an InputError.
class ValueError : public InputError {
 public:
  using InputError::InputError;
};

// "did you mean 'x'?" when one of `known` is close to `word`, otherwise the list of them.
std::string suggest(std::string_view word, const std::vector<std::string>& known);

}  // namespace netweave
