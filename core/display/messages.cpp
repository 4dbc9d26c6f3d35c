#include "core/display/messages.hpp"

#include <fcntl.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/system/exit_codes.hpp"

namespace netweave::messages {
namespace {

using Json = nlohmann::ordered_json;

std::FILE* stream = nullptr;

// A caller that has stopped reading loses its messages, but the work goes on.
void send(const Json& message) {
  if (stream == nullptr) return;
  const std::string line = message.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
  std::fputs(line.c_str(), stream);
  std::fflush(stream);
}

}  // namespace

void open(int descriptor) {
  stream = ::fdopen(descriptor, "w");
  if (stream == nullptr) {
    throw ValueError(
        fmt::format("descriptor {0} is not open for writing; open it, as by {0}>FILE", descriptor));
  }
  if (descriptor > ::fileno(stderr)) ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

void send_log(std::string_view level, std::string_view text) {
  send({{"type", level}, {"text", text}});
}

void send_progress(double fraction, std::string_view text) {
  send({{"type", "progress"}, {"fraction", fraction}, {"text", text}});
}

void send_end(int exit_code) {
  send({{"type", "end"}, {"kind", kind_of_exit(exit_code)}, {"exit_code", exit_code}});
}

}  // namespace netweave::messages
