#include "core/io/text_file.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>

#include "core/text.hpp"

namespace netweave {

TextFile::TextFile(const std::string& path) : where_(Location::in(path)) {
  const std::ifstream stream(path, std::ios::binary);
  if (!stream)
    throw InputError(where_, "cannot be read: " + std::generic_category().message(errno));
  if (std::filesystem::is_directory(path)) throw InputError(where_, "is a folder, not a file");
  std::ostringstream content;
  content << stream.rdbuf();
  text_ = std::move(content).str();
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text_.starts_with(kByteOrderMark)) text_.erase(0, kByteOrderMark.size());
  if (text_.find('\0') != std::string::npos) {
    throw InputError(where_, "is not UTF-8 text (it may be UTF-16 or binary); save it as UTF-8");
  }
}

std::vector<TextFile::Line> TextFile::lines() const {
  std::vector<Line> lines;
  std::string_view rest = text_;
  for (int number = 1; !rest.empty(); ++number) {
    const std::size_t end = std::min(rest.find_first_of("\r\n"), rest.size());
    if (const auto line = trim(rest.substr(0, end)); !line.empty()) lines.push_back({number, line});
    rest.remove_prefix(end);
    rest.remove_prefix(std::min<std::size_t>(rest.starts_with("\r\n") ? 2 : 1, rest.size()));
  }
  return lines;
}

}  // namespace netweave
