#pragma once

#include <functional>
#include <iosfwd>
#include <string>

#include "core/display/log.hpp"

// Files whose names a command chooses itself, in a folder that the user named. Nobody asked for
// what has such a name to be replaced, so it may be only if it is as we wrote it. A hidden list in
// each folder has the hash of every version that we wrote there. Failures are InputErrors.
namespace netweave {

// Before the work. Refuses an input, and a file that is there although we never wrote one of that
// name. With `is_known_as_ours`, the caller has other evidence that we did.
void claim_own_file(const std::string& path, bool is_known_as_ours = false);
bool is_listed_as_own(const std::string& path);

// Before the file is replaced or deleted. Unless its hash is listed or is `known_sha256`, it moves
// to a name beside it, with a warning.
void keep_if_edited(const std::string& path, const Log& log, const std::string& known_sha256 = {});
// Before the file appears, so that no crash and no other process finds it unlisted.
void list_as_own(const std::string& path, const std::string& sha256);
// Both, around write_text_file.
void write_own_file(const std::string& path, const std::function<void(std::ostream&)>& write,
                    const Log& log, const std::string& known_sha256 = {});

}  // namespace netweave
