#include "app/commands/python_requests.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <filesystem>
#include <list>
#include <ostream>

#include "app/output/progress.hpp"
#include "core/io/file_guard.hpp"
#include "core/io/staged_file.hpp"
#include "core/quantity.hpp"
#include "core/system/own_files.hpp"
#include "core/system/process.hpp"

namespace netweave {
namespace {

using Fields = std::vector<std::string>;

class Connection {
 public:
  Connection(int socket, std::function<void()> on_signal)
      : socket_(socket), on_signal_(std::move(on_signal)) {}

  // Empty once the other end has closed.
  Fields receive() {
    const std::optional<std::string> count = field();
    Fields fields(count ? parse_integer(*count) : 0);
    for (std::string& each : fields) {
      std::optional<std::string> text = field();
      if (!text) return {};
      each = std::move(*text);
    }
    return fields;
  }

  // A peer that has gone shows at the next `receive`.
  void send(const Fields& fields) const {
    std::string bytes = std::to_string(fields.size()) + '\0';
    for (const std::string& each : fields) bytes += each + '\0';
    for (std::string_view rest = bytes; !rest.empty();) {
      const ssize_t sent = ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
      if (sent < 0) return;
      rest.remove_prefix(sent);
    }
  }

 private:
  std::optional<std::string> field() {
    constexpr int kMillisecondsBetweenLooks = 20;
    while (received_.find('\0') == std::string::npos) {
      if (caught_signal() != 0 && on_signal_) std::exchange(on_signal_, nullptr)();
      if (pollfd ready{socket_, POLLIN, 0}; ::poll(&ready, 1, kMillisecondsBetweenLooks) <= 0)
        continue;
      std::array<char, 4096> block{};
      const ssize_t size = ::recv(socket_, block.data(), block.size(), 0);
      if (size <= 0) return std::nullopt;
      received_.append(block.data(), size);
    }
    std::string text = received_.substr(0, received_.find('\0'));
    received_.erase(0, text.size() + 1);
    return text;
  }

  int socket_;
  std::function<void()> on_signal_;
  std::string received_;
};

class Responder {
 public:
  Responder(const Arguments& arguments, const Log& log)
      : arguments_(arguments), log_(log), progress_(log) {}

  Fields answer(const std::string& verb, const Fields& fields) {
    if (verb == "arguments") return arguments();
    if (verb == "suggest") return {suggest(fields.at(0), {fields.begin() + 1, fields.end()})};
    if (verb == "stage") return {staged_.emplace_back(fields.at(0)).temporary_path()};
    if (verb == "read") {
      for (const std::string& path : fields) FileGuard::note_input(path);
    } else if (verb == "commit" || verb == "discard") {
      unstage(fields.at(0), verb == "commit");
    } else if (verb == "claim" || verb == "reclaim") {
      claim_own_file(fields.at(0), verb == "reclaim");
    } else if (verb == "write_own") {
      write_own_file(fields.at(0), [&](std::ostream& out) { out << fields.at(1); }, log_);
    } else if (verb == "remove_own") {
      keep_if_edited(fields.at(0), log_);
      std::filesystem::remove(fields.at(0));
    } else if (verb == "progress") {
      progress_.update(parse_number(fields.at(0)), [&] { return fields.at(1); });
    } else if (verb == "end") {
      exit_code_ = exit_code_of(fields.at(0));
    } else {
      log_.write(parse_log_level(verb), fields.at(0));
    }
    return {};
  }

  [[nodiscard]] std::optional<int> exit_code() const { return exit_code_; }

 private:
  struct Staged : StagedFile {
    explicit Staged(const std::string& path) : StagedFile(path), given(path) {}
    std::string given;  // as the user wrote it, for messages
  };

  [[nodiscard]] Fields arguments() const {
    Fields fields;
    for (const std::string& operand : arguments_.operands)
      fields.insert(fields.end(), {"operand", operand});
    for (const auto& [name, values] : arguments_.options) {
      for (const std::string& value : values) fields.insert(fields.end(), {name, value});
    }
    return fields;
  }

  void unstage(const std::string& temporary, bool commits) {
    const auto file = std::ranges::find(staged_, temporary, &StagedFile::temporary_path);
    if (file == staged_.end()) return;
    if (commits && caught_signal() == 0) {
      FileGuard::refuse_input(file->given);  // Python may have read more since it began the file
      file->commit(file->destination());
    }
    staged_.erase(file);
  }

  const Arguments& arguments_;
  const Log& log_;
  ProgressDisplay progress_;
  std::list<Staged> staged_;
  std::optional<int> exit_code_;
};

}  // namespace

PythonOutcome answer_requests(int socket, const Arguments& arguments, const Log& log,
                              const std::function<void()>& on_signal) {
  Connection connection(socket, on_signal);
  Responder responder(arguments, log);
  bool has_asked = false;
  for (Fields request = connection.receive(); !request.empty(); request = connection.receive()) {
    has_asked = true;
    try {
      Fields answer = responder.answer(request[0], {request.begin() + 1, request.end()});
      answer.insert(answer.begin(), "ok");
      connection.send(answer);
    } catch (const InputError& error) {
      connection.send({"refused", error.what()});
    }
  }
  return {has_asked, responder.exit_code()};
}

}  // namespace netweave
