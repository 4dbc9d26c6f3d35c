#include "tools/import/hpcc_config.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <span>

#include "core/format.hpp"
#include "core/io/text_file.hpp"
#include "core/quantity.hpp"
#include "core/text.hpp"

namespace netweave {
namespace {

namespace fs = std::filesystem;

// `link` is a time and two nodes. `by_rate` is a count, then as many pairs of rate and value.
enum class Form : std::uint8_t { integer, number, rate, text, link, by_rate };

struct Key {
  std::string_view name;
  Form form;
  std::string_view fallback = {};
};

constexpr auto kKeys = std::to_array<Key>({
    {"ACK_HIGH_PRIO", Form::integer, "0"},
    {"ALPHA_RESUME_INTERVAL", Form::number, "55"},
    {"BUFFER_SIZE", Form::number, "16"},
    {"CC_MODE", Form::integer, "1"},
    {"CLAMP_TARGET_RATE", Form::integer, "0"},
    {"DATA_RATE", Form::text},
    {"DCTCP_RATE_AI", Form::rate, "1000Mb/s"},
    {"ENABLE_QCN", Form::integer, "1"},
    {"ENABLE_TRACE", Form::integer, "1"},
    {"ERROR_RATE_PER_LINK", Form::number, "0"},
    {"EWMA_GAIN", Form::number, "0.0625"},
    {"FAST_REACT", Form::integer, "1"},
    {"FAST_RECOVERY_TIMES", Form::integer, "5"},
    {"FCT_OUTPUT_FILE", Form::text},
    {"FLOW_FILE", Form::text},
    {"GLOBAL_T", Form::integer, "1"},
    {"HAS_WIN", Form::integer, "1"},
    {"INT_MULTI", Form::integer, "1"},
    {"KMAX_MAP", Form::by_rate, "0"},
    {"KMIN_MAP", Form::by_rate, "0"},
    {"L2_ACK_INTERVAL", Form::integer, "0"},
    {"L2_BACK_TO_ZERO", Form::integer, "0"},
    {"L2_CHUNK_SIZE", Form::integer, "0"},
    {"LINK_DELAY", Form::text},
    {"LINK_DOWN", Form::link, "0 0 0"},
    {"MIN_RATE", Form::rate, "100Mb/s"},
    {"MI_THRESH", Form::integer, "5"},
    {"MULTI_RATE", Form::integer, "1"},
    {"PACKET_PAYLOAD_SIZE", Form::integer, "1000"},
    {"PAUSE_TIME", Form::number, "5"},
    {"PFC_OUTPUT_FILE", Form::text},
    {"PINT_LOG_BASE", Form::number, "1.05"},
    {"PINT_PROB", Form::number, "1"},
    {"PMAX_MAP", Form::by_rate, "0"},
    {"QLEN_MON_END", Form::number},
    {"QLEN_MON_FILE", Form::text},
    {"QLEN_MON_START", Form::number},
    {"RATE_AI", Form::rate},
    {"RATE_BOUND", Form::integer, "1"},
    {"RATE_DECREASE_INTERVAL", Form::number, "4"},
    {"RATE_HAI", Form::rate},
    {"RP_TIMER", Form::number},
    {"SAMPLE_FEEDBACK", Form::integer, "0"},
    {"SIMULATOR_STOP_TIME", Form::number, "3.01"},
    {"TOPOLOGY_FILE", Form::text},
    {"TRACE_FILE", Form::text},
    {"TRACE_OUTPUT_FILE", Form::text},
    {"USE_DYNAMIC_PFC_THRESHOLD", Form::integer, "1"},
    {"U_TARGET", Form::number, "0.95"},
    {"VAR_WIN", Form::integer, "0"},
});

const Key* find_key(std::string_view name) {
  const auto* const found = std::ranges::find(kKeys, name, &Key::name);
  return found == kKeys.end() ? nullptr : found;
}

using Word = TextFile::Line;

// The simulator has no comments, but it skips what it does not know, so people write them after
// '#' or, as its own notes do, in braces.
std::vector<Word> words_of(const TextFile& file, std::vector<std::string>& warnings) {
  std::vector<Word> words;
  for (const auto& [number, text] : file.lines()) {
    bool is_comment = false;
    for (const std::string_view word : split_words(text)) {
      is_comment |= word.starts_with('#') || word.starts_with('{') || word.starts_with("//");
      if (!is_comment) {
        words.push_back({number, word});
      } else if (find_key(word) != nullptr) {
        warnings.push_back(file.at(number).describe(
            fmt::format("{} is taken as commented out, though ns-3 would read it", word)));
      }
    }
  }
  return words;
}

void check_value(Form form, std::string_view word) {
  if (form == Form::text) return;
  if (form == Form::rate) {
    parse_rate(word.find_first_not_of("0123456789") == std::string::npos ? std::string(word) + "bps"
                                                                         : std::string(word));
    return;
  }
  if (form == Form::integer) parse_integer(word);
  if (parse_number(word) < 0) throw ValueError(fmt::format("'{}' is negative", word));
}

// Removes one key's values from the front of `rest`, and returns them.
std::vector<std::string> take_values(Form form, std::span<const Word>& rest) {
  std::vector<std::string> values;
  for (std::size_t count = form == Form::link ? 3 : 1; values.size() < count;) {
    if (rest.empty() || find_key(rest.front().text) != nullptr) {
      throw ValueError(fmt::format("needs {} value(s) and has {}", count, values.size()));
    }
    check_value(form, values.emplace_back(rest.front().text));
    rest = rest.subspan(1);
    if (form == Form::by_rate) count = 1 + (2 * static_cast<std::size_t>(parse_integer(values[0])));
  }
  return values;
}

std::string why_ignored(std::string_view word) {
  std::vector<std::string> names;
  names.reserve(kKeys.size());
  for (const Key& key : kKeys) names.emplace_back(key.name);
  const std::string hint = suggest(word, names);
  return fmt::format("{}: is no key of HPCC's ns-3, so it and its values are ignored{}", word,
                     hint.ends_with('?') ? "; " + hint : "");
}

}  // namespace

HpccConfig::HpccConfig(const std::string& path) : path_(path) {
  const TextFile file(path);
  const std::vector<Word> words = words_of(file, warnings_);
  int warned_line = 0;
  for (std::span<const Word> rest = words; !rest.empty();) {
    const auto [line, text] = rest.front();
    rest = rest.subspan(1);
    const Key* key = find_key(text);
    if (key == nullptr) {
      if (line != warned_line) warnings_.push_back(file.at(line).describe(why_ignored(text)));
      warned_line = line;
      continue;
    }
    const std::string name(text);
    if (has(name)) warn(name, fmt::format("is given again on line {}, which wins", line));
    entries_[name].line = line;
    try {
      entries_[name].words = take_values(key->form, rest);
    } catch (const ValueError& error) {
      fail(name, error.what());
    }
  }
}

Location HpccConfig::where(const std::string& key) const {
  return Location::in(path_, has(key) ? entries_.at(key).line : 0);
}

std::vector<std::string> HpccConfig::words(const std::string& key) const {
  if (has(key)) return entries_.at(key).words;
  const Key* known = find_key(key);
  if (known == nullptr) throw std::logic_error("HPCC's ns-3 has no key " + key);
  const std::vector<std::string_view> fallback = split_words(known->fallback);
  return {fallback.begin(), fallback.end()};
}

std::string HpccConfig::word(const std::string& key) const { return join(words(key), " "); }

double HpccConfig::number(const std::string& key) const { return parse_number(word(key)); }

std::string HpccConfig::file(const std::string& key) {
  if (!has(key)) fail(key, "is missing; is this a config file of HPCC's ns-3?");
  const fs::path name = word(key);
  const fs::path folder = fs::weakly_canonical(fs::absolute(path_).parent_path());
  const auto exists = [](const fs::path& path) {
    std::error_code absent;
    return fs::is_regular_file(path, absent);
  };
  for (const fs::path& base : {fs::current_path(), folder, folder.parent_path()}) {
    if (exists(base / name)) return fs::canonical(base / name).string();
  }
  // The folder that held the experiment, usually mix/, has been renamed.
  if (const fs::path beside = folder / name.filename(); exists(beside)) {
    warn(key, fmt::format("there is no {}, so {} is used", name.string(), beside.string()));
    return fs::canonical(beside).string();
  }
  fail(key, fmt::format("there is no file {} in the working directory, in {} or in its parent",
                        name.string(), folder.string()));
}

void HpccConfig::fail(const std::string& key, const std::string& message) const {
  throw InputError(where(key), key + ": " + message);
}

void HpccConfig::warn(const std::string& key, const std::string& message) {
  warnings_.push_back(where(key).describe(key + ": " + message));
}

}  // namespace netweave
