// The topology files of HPCC's ns-3: a stream of words, in which line breaks mean nothing.
#include "core/format.hpp"
#include "core/quantity.hpp"
#include "core/text.hpp"
#include "net/topologies/file.hpp"

namespace netweave {
namespace {

class Words {
 public:
  explicit Words(const TextFile& file) {
    for (const auto& [number, text] : file.lines()) {
      for (const std::string_view word : split_words(text)) words_.push_back({number, word});
    }
  }

  [[nodiscard]] std::size_t left() const { return words_.size() - next_; }
  // Of the word taken last.
  [[nodiscard]] int line() const { return next_ == 0 ? 0 : words_[next_ - 1].number; }

  std::string_view take() {
    if (left() == 0) throw ValueError("the file ends before 'nodes switches links' is complete");
    return words_[next_++].text;
  }

  NodeId take_node(std::int64_t nodes) {
    const std::int64_t id = parse_integer(take());
    if (id < 0 || id >= nodes) {
      throw ValueError(fmt::format("there is no node {}; ids run from 0 to {}", id, nodes - 1));
    }
    return static_cast<NodeId>(id);
  }

 private:
  std::vector<TextFile::Line> words_;
  std::size_t next_ = 0;
};

Cable take_cable(Words& words, std::int64_t nodes) {
  const Cable cable{
      words.take_node(nodes),
      words.take_node(nodes),
      {parse_rate(words.take()), parse_time(words.take()), parse_number(words.take())}};
  if (cable.one == cable.other) throw ValueError("a link joins a node to itself");
  check_link(cable.spec);
  return cable;
}

Blueprint take_fabric(Words& words, const Settings& topology) {
  const std::int64_t nodes = parse_integer(words.take());
  const std::int64_t switches = parse_integer(words.take());
  const std::int64_t cables = parse_integer(words.take());
  if (switches < 0 || nodes <= switches || cables < 0) {
    throw ValueError("expected 'nodes switches links', with more nodes than switches");
  }
  check_fabric_size(topology, static_cast<double>(nodes), static_cast<double>(cables));
  constexpr std::int64_t kWordsPerCable = 5;
  if (const auto left = static_cast<std::int64_t>(words.left());
      left < switches + (cables * kWordsPerCable)) {
    throw ValueError(fmt::format(
        "{} switches and {} links are announced, but only {} lines of 'a b rate delay loss' follow",
        switches, cables, std::max<std::int64_t>(0, left - switches) / kWordsPerCable));
  }

  Blueprint plan;
  plan.add_hosts(nodes);
  for (std::int64_t i = 0; i < switches; ++i) {
    const NodeId id = words.take_node(nodes);
    if (!plan.nodes[id].is_host) throw ValueError(fmt::format("switch {} is listed twice", id));
    plan.nodes[id] = {fmt::format("switch{}", id), false, "switch"};
  }
  for (std::int64_t i = 0; i < cables; ++i) plan.cables.push_back(take_cable(words, nodes));
  return plan;
}

Blueprint read(const Settings& /*format*/, const Settings& topology, const TextFile& file) {
  Words words(file);
  Blueprint plan;
  try {
    plan = take_fabric(words, topology);
  } catch (const ValueError& error) {
    throw InputError(file.at(words.line()), error.what());
  }
  if (words.left() > 0) {
    words.take();
    topology.warn(
        file.at(words.line()),
        fmt::format("the file announces {} links; from here on it is ignored", plan.cables.size()));
  }
  return plan;
}

const Registration<TopologyReader> registration{
    {.category = "topology_format",
     .kind = "hpcc",
     .help = "HPCC's ns-3: 'nodes switches links', the switch ids, then 'a b rate delay loss'."},
    read};

}  // namespace
}  // namespace netweave
