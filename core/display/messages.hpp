#pragma once

#include <string_view>

// What the program tells a person on stderr, as one JSON object a line for a calling program. Until
// `open` has named a descriptor, these functions do nothing. Any thread may call them.
namespace netweave::messages {

// Throws a ValueError unless the descriptor is open for writing. Other programs do not inherit it.
void open(int descriptor);

// {"type": LEVEL, "text": ...}
void send_log(std::string_view level, std::string_view text);
// {"type": "progress", "fraction": ..., "text": ...}
void send_progress(double fraction, std::string_view text);
// {"type": "end", "kind": ..., "exit_code": ...} is the last, and gives the kind of any errors.
void send_end(int exit_code);

}  // namespace netweave::messages
