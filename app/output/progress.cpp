#include "app/output/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>

#include "core/display/messages.hpp"
#include "core/display/readable.hpp"
#include "core/format.hpp"

namespace netweave {
namespace {

constexpr double kMostSecondsBetweenLines = 60;
constexpr std::size_t kBarWidth = 20;
constexpr std::string_view kClearLine = "\r\033[K";

std::string clock_time(double seconds) {
  const auto whole = std::llround(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

// A bar that wrapped would scroll the terminal at each update.
std::size_t room_on_a_line() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1U : 79;
}

}  // namespace

ProgressDisplay::ProgressDisplay(const Log& log)
    : log_(log), is_terminal_(::isatty(STDERR_FILENO) != 0) {}

ProgressDisplay::~ProgressDisplay() {
  if (has_bar_) std::cerr << kClearLine;
}

void ProgressDisplay::update(double fraction, const std::function<std::string()>& achieved) {
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  const double seconds = elapsed.count();
  if (seconds < next_seconds_ || !log_.shows(Log::Level::info)) return;

  const double done = std::clamp(fraction, 0.0, 1.0);
  std::string text =
      fmt::format("{:.0f}%, {} in {}", std::floor(100 * done), achieved(), clock_time(seconds));
  if (done > 1e-4) text += fmt::format(", {} left", clock_time(seconds * (1 - done) / done));
  next_seconds_ = seconds + kSecondsBetweenUpdates;
  messages::send_progress(done, text);
  if (is_terminal_) {
    const std::string filled(static_cast<std::size_t>(done * kBarWidth), '#');
    const std::string bar = fmt::format("[{:.<{}}] {}", filled, kBarWidth, text);
    std::cerr << std::string(kClearLine) + bar.substr(0, room_on_a_line());
    has_bar_ = true;
  } else if (seconds >= next_line_seconds_) {
    log_.info(text);
    next_line_seconds_ = seconds + std::min(seconds, kMostSecondsBetweenLines);
  }
}

}  // namespace netweave
