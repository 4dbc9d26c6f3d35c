#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/error.hpp"

namespace netweave {

// The `KEY value...` file of HPCC's ns-3. Faults are InputErrors with the line and key.
class HpccConfig {
 public:
  explicit HpccConfig(const std::string& path);

  [[nodiscard]] bool has(const std::string& key) const { return entries_.contains(key); }
  // The line of `key`, or the whole file where it is absent.
  [[nodiscard]] Location where(const std::string& key) const;
  // Returns the key's values as written, or else ns-3's default, or nothing if there is no default.
  [[nodiscard]] std::vector<std::string> words(const std::string& key) const;
  [[nodiscard]] std::string word(const std::string& key) const;
  [[nodiscard]] double number(const std::string& key) const;
  [[nodiscard]] bool flag(const std::string& key) const { return number(key) != 0; }
  // The absolute path of the file that `key` names.
  [[nodiscard]] std::string file(const std::string& key);

  [[noreturn]] void fail(const std::string& key, const std::string& message) const;
  void warn(const std::string& key, const std::string& message);
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  struct Entry {
    int line = 0;
    std::vector<std::string> words;
  };

  std::string path_;
  std::map<std::string, Entry> entries_;
  std::vector<std::string> warnings_;
};

}  // namespace netweave
