#pragma once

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

  // Throws an InputError that names the path and the cause.
  explicit TextFile(const std::string& path);

  // Without a byte-order mark.
  [[nodiscard]] const std::string& text() const { return text_; }
  // The lines that are not blank. They point into this object.
  [[nodiscard]] std::vector<Line> lines() const;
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
