#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"

namespace netweave {

// The one way in for users' text files, so that all readers take the same forms of them.
class TextFile {
 public:
  struct Line {
    int number;
    std::string_view text;  // trimmed, never empty
  };

  static constexpr std::int64_t kMostBytes = std::int64_t{4} << 30;
  static constexpr std::int64_t kMostLines = 100'000'000;

  // Throws an InputError that names the path and the cause.
  explicit TextFile(const std::string& path, std::int64_t most_lines = kMostLines);

  // Without a byte-order mark. Every line but the last ends in LF or CRLF.
  [[nodiscard]] const std::string& text() const { return text_; }
  // The lines that are not blank. They point into this object.
  [[nodiscard]] std::vector<Line> lines() const;
  // The same, for a format that opens with a number: without a title above that, or '#' comments.
  [[nodiscard]] std::vector<Line> lines_of_numbers() const;
  [[nodiscard]] Location at(int line) const { return where_.at_line(line); }

  // Calls `read` and gives any ValueError from it this file and line.
  template <class Read>
  auto reading(int line, Read&& read) const {
    try {
      return std::forward<Read>(read)();
    } catch (const ValueError& error) {
      throw InputError(at(line), error.what());
    }
  }

 private:
  Location where_;
  std::string text_;
};

}  // namespace netweave
