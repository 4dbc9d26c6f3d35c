#pragma once

#include <functional>
#include <iosfwd>
#include <string>

#include "core/display/log.hpp"

// These functions protect files whose names a command chooses itself, in a folder that the user
// named. The user did not ask for such a file to be replaced, so it is replaced only if it is still
// as netweave wrote it. A hidden list in each folder has the hash of every version that netweave
// wrote there. Failures are thrown as InputErrors.
namespace netweave {

// Call this before the work starts. It refuses an input, and an existing file whose name netweave
// never wrote. `is_known_as_ours` says that the caller has other evidence that netweave wrote it.
void claim_own_file(const std::string& path, bool is_known_as_ours = false);
bool is_listed_as_own(const std::string& path);

// Call this before the file is replaced or deleted. Unless the file's hash is listed or equals
// `known_sha256`, it is renamed, with a warning.
void keep_if_edited(const std::string& path, const Log& log, const std::string& known_sha256 = {});
// Call this before the file appears, so that neither a crash nor another process finds it unlisted.
void list_as_own(const std::string& path, const std::string& sha256);
// Calls write_text_file, with keep_if_edited and list_as_own at the right moments.
void write_own_file(const std::string& path, const std::function<void(std::ostream&)>& write,
                    const Log& log, const std::string& known_sha256 = {});

}  // namespace netweave
