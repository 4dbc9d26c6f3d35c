#pragma once

#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

namespace netweave {

// Throws an InputError where `output` is one of `inputs` under any name.
void refuse_to_replace(const std::string& output, const std::vector<std::string>& inputs);
// Throws an InputError where `path` cannot be written. Returns it absolute, without links.
std::string try_output(const std::string& path);
// The file changes only if `write` returns and all is written.
void write_text_file(const std::string& path, const std::function<void(std::ostream&)>& write);

}  // namespace netweave
