#include "core/io/yaml.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <utility>

#include "core/format.hpp"

namespace netweave {
namespace {

constexpr std::size_t kDeepestNesting = 64;
constexpr std::int64_t kMostValuesFromAliases = 1'000'000;
constexpr std::size_t kLettersPerValue = 100;  // about what a value takes in memory

void check_depth(std::size_t depth, const Location& where) {
  if (depth > kDeepestNesting)
    throw InputError(where, fmt::format("nested deeper than the limit of {}", kDeepestNesting));
}

// yaml-cpp takes in all open brackets before its first event. Some may be in quotes or comments.
void check_brackets(const std::string& text, const Location& where) {
  constexpr std::int64_t kBeyondDoubt = 10'000;
  std::int64_t open = 0;
  for (const char letter : text) {
    if (letter == '[' || letter == '{') ++open;
    if ((letter == ']' || letter == '}') && open > 0) --open;
    if (open > kBeyondDoubt) check_depth(open, where);
  }
}

// Builds from the parser's events, so that a limit is met before the memory is spent.
class Builder final : public YAML::EventHandler {
 public:
  // A long text may use more aliases.
  Builder(Location origin, bool number_lines, std::string_view text)
      : origin_(std::move(origin)),
        text_(text),
        number_lines_(number_lines),
        values_left_((2 * std::ssize(text)) + kMostValuesFromAliases) {}

  [[nodiscard]] Location at(const YAML::Mark& mark) const {
    return number_lines_ && !mark.is_null() ? origin_.at_line(mark.line + 1) : origin_;
  }

  Config take() { return root_ && !root_->is_null() ? std::move(*root_) : null_at(origin_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp leaves a stray token where it is, and would find empty documents there for ever.
    if (std::exchange(document_start_, mark.pos) == mark.pos)
      throw YAML::ParserException(mark, "a stray ',' or other sign");
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // As a key, the word is a name like any other. A key that is missing is still a fault.
    const bool is_key = !open_.empty() && open_.back().value.is_map() && !open_.back().key;
    const bool is_the_word =
        text_.substr(std::min<std::size_t>(mark.pos, text_.size())).starts_with("null");
    add(is_key && is_the_word ? Config::scalar("null", at(mark)) : null_at(at(mark)), anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    add(Config::scalar(text, at(mark)), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw InputError(at(mark), "an alias is inside its own anchor");
    pay_for(found->second, open_.size(), at(mark));
    add(found->second, YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Config::list(at(mark)), anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Config::map(at(mark)), anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  // A list or a map whose end is still to come.
  struct Open {
    Config value;
    YAML::anchor_t anchor;
    std::optional<Config> key = {};  // that waits for its value
    std::set<std::string> keys = {};
    std::vector<Config> merged = {};
  };

  static Config null_at(Location where) {
    return {Config::Shape::null, {}, {}, {}, std::move(where)};
  }

  void pay_for(const Config& copy, std::size_t depth, const Location& where) {
    check_depth(depth, where);
    values_left_ -=
        static_cast<std::int64_t>(1 + ((copy.key.size() + copy.text.size()) / kLettersPerValue));
    if (values_left_ < 0) {
      throw InputError(where, fmt::format("aliases expand beyond the limit of {} values",
                                          kMostValuesFromAliases));
    }
    for (const Config& child : copy.children) pay_for(child, depth + 1, where);
  }

  void open(Config value, YAML::anchor_t anchor) {
    check_depth(open_.size(), value.where);
    open_.push_back({std::move(value), anchor});
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    for (Config& source : done.merged) {
      if (!source.is_map()) throw InputError(source.where, "'<<' takes a map or a list of maps");
      for (Config& child : source.children) {
        if (done.keys.insert(child.key).second) done.value.children.push_back(std::move(child));
      }
    }
    add(std::move(done.value), done.anchor);
  }

  void add(Config value, YAML::anchor_t anchor) {
    check_depth(open_.size(), value.where);
    if (anchor != YAML::NullAnchor) {
      pay_for(value, 0, value.where);
      anchors_[anchor] = value;
    }
    if (open_.empty()) {
      add_document(std::move(value));
    } else if (open_.back().value.is_list()) {
      open_.back().value.children.push_back(std::move(value));
    } else {
      add_to_map(open_.back(), std::move(value));
    }
  }

  void add_document(Config value) {
    if (!root_) {
      root_ = std::move(value);
    } else if (!value.is_null()) {
      throw InputError(value.where, "a second YAML document starts here; keep one to a file");
    }
  }

  static void add_to_map(Open& map, Config value) {
    if (!map.key) {
      if (!value.is_scalar()) throw InputError(value.where, "a key must be a plain word");
      if (!map.keys.insert(value.text).second)
        throw InputError(value.where, fmt::format("key '{}' is repeated; keep one", value.text));
      map.key = std::move(value);
      return;
    }
    value.key = std::move(map.key->text);
    value.where = map.key->where;
    map.key.reset();
    if (value.key != "<<") {
      map.value.children.push_back(std::move(value));
    } else {
      map.merged = value.is_list() ? std::move(value.children) : std::vector{std::move(value)};
    }
  }

  Location origin_;
  std::string_view text_;
  bool number_lines_;
  std::int64_t values_left_;
  int document_start_ = -1;
  std::map<YAML::anchor_t, Config> anchors_;
  std::vector<Open> open_;
  std::optional<Config> root_;
};

// For what the parser's own message leaves a riddle.
std::string_view likely_cause(const std::string& text) {
  if (text.find("\n\t") != std::string::npos) return "; indent with spaces, not tabs";
  if (text.find("\u00a0") != std::string::npos)
    return "; type a plain space for each no-break space";
  return "";
}

void emit(YAML::Emitter& out, const Config& config, bool is_root) {
  if (config.is_null()) {
    out << YAML::Null;
    return;
  }
  if (config.is_scalar()) {
    out << config.text;
    return;
  }
  constexpr std::size_t kMostKeysOnALine = 5;
  const bool is_flat = std::ranges::all_of(config.children, &Config::is_scalar);
  if (!is_root && is_flat && (config.is_list() || config.children.size() <= kMostKeysOnALine)) {
    out << YAML::Flow;
  }
  out << (config.is_map() ? YAML::BeginMap : YAML::BeginSeq);
  for (const Config& child : config.children) {
    if (config.is_map()) out << YAML::Key << child.key << YAML::Value;
    emit(out, child, false);
  }
  out << (config.is_map() ? YAML::EndMap : YAML::EndSeq);
}

}  // namespace

Config parse_yaml(const std::string& text, const Location& origin, bool number_lines) {
  check_brackets(text, origin);
  Builder builder(origin, number_lines, text);
  try {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
    return builder.take();
  } catch (const YAML::Exception& error) {
    throw InputError(builder.at(error.mark),
                     fmt::format("not valid YAML: {}{}", error.msg, likely_cause(text)));
  }
}

std::string to_yaml(const Config& config) {
  YAML::Emitter out;
  emit(out, config, true);
  return std::string(out.c_str()) + "\n";
}

}  // namespace netweave
