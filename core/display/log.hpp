#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace spdlog {
class logger;
}

namespace netweave {

// Messages on stderr, each led by its level. A calling program gets them too; see messages.hpp.
class Log {
 public:
  enum class Level : std::uint8_t { debug, info, warning, error };

  explicit Log(Level least = Level::info);

  [[nodiscard]] bool shows(Level level) const { return level >= least_; }
  void debug(std::string_view message) const { write(Level::debug, message); }
  void info(std::string_view message) const { write(Level::info, message); }
  void warning(std::string_view message) const { write(Level::warning, message); }
  void error(std::string_view message) const { write(Level::error, message); }
  void write(Level level, std::string_view message) const;

 private:
  Level least_;
  std::shared_ptr<spdlog::logger> logger_;
};

// From its name; throws a ValueError.
Log::Level parse_log_level(std::string_view name);

}  // namespace netweave
