#include "core/display/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <algorithm>
#include <array>

#include "core/display/messages.hpp"
#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace netweave {
namespace {

constexpr std::array kLevelNames{"debug", "info", "warning", "error"};

}  // namespace

Log::Log(Level least)
    : least_(least),
      logger_(std::make_shared<spdlog::logger>(
          "netweave", std::make_shared<spdlog::sinks::stderr_color_sink_mt>())) {
  logger_->set_pattern("%^%l%$: %v");
  logger_->set_level(spdlog::level::debug);
}

void Log::write(Level level, std::string_view message) const {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  if (!shows(level)) return;
  messages::send_log(kLevelNames.at(static_cast<std::size_t>(level)), message);
  logger_->log(kLevels.at(static_cast<std::size_t>(level)),
               spdlog::string_view_t(message.data(), message.size()));
}

Log::Level parse_log_level(std::string_view name) {
  const std::vector<std::string> names(kLevelNames.begin(), kLevelNames.end());
  const auto found = std::ranges::find(names, lower_case(name));
  if (found == names.end()) {
    throw ValueError(fmt::format("'{}' is not known; {}", name, suggest(name, names)));
  }
  return static_cast<Log::Level>(found - names.begin());
}

}  // namespace netweave
