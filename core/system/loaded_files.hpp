#pragma once

#include <string>

// These functions locate the program and the shared libraries that this process has loaded.
namespace netweave {

std::string program_path();
// The path of netweave's own shared library.
std::string library_path();
// The path of the shared library that holds this address, or else the program's.
std::string file_holding(const void* address);

}  // namespace netweave
