#pragma once

#include <functional>
#include <iosfwd>
#include <string>

namespace netweave {

// Throws an InputError where `path` cannot be written, or is an input that has been read so far.
// Otherwise returns the absolute path, with symbolic links resolved.
std::string try_output(const std::string& path);
// Replaces the file only if `write` returns and all its output is written. Just before that,
// `when_whole` is called with the path of the temporary file.
void write_text_file(const std::string& path, const std::function<void(std::ostream&)>& write,
                     const std::function<void(const std::string&)>& when_whole = {});

// The first of NAME.MARK.EXT, NAME.MARK-2.EXT and so on that is free or that `may_replace` accepts.
std::string name_beside(const std::string& path, const std::string& mark,
                        const std::function<bool(const std::string&)>& may_replace = {});

}  // namespace netweave
