#include "tools/sweep/run_limits.hpp"

#include "core/display/readable.hpp"

namespace netweave::sweep {
namespace {

double seconds_since(WallClock::time_point start) {
  return std::chrono::duration<double>(WallClock::now() - start).count();
}

}  // namespace

bool RunLimits::calls_for_a_run(const Record& record) const {
  if (!record.sha256.empty()) return false;
  const double now = record.status == kTimeout ? seconds : static_cast<double>(memory);
  return now == 0 || now > record.limit;
}

std::optional<Record> RunLimits::time_exceeded(WallClock::time_point start) const {
  if (seconds == 0 || seconds_since(start) <= seconds) return std::nullopt;
  Record record = failed_run(
      kTimeout, "it took longer than the limit of " + readable_time(seconds * kSecond), start);
  record.limit = seconds;
  return record;
}

std::optional<Record> RunLimits::memory_exceeded(Bytes resident,
                                                 WallClock::time_point start) const {
  if (memory == 0 || resident <= memory) return std::nullopt;
  const auto bytes = static_cast<double>(memory);
  Record record =
      failed_run(kOutOfMemory, "it needed more than the limit of " + readable_size(bytes), start);
  record.limit = bytes;
  return record;
}

Record failed_run(std::string_view status, std::string cause, WallClock::time_point start) {
  return {.status = std::string(status),
          .summary = {{{"wall_s", seconds_since(start)}}},
          .diagnosis = {std::move(cause)}};
}

}  // namespace netweave::sweep
