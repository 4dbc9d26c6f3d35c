#include "core/ranks/split.hpp"

#include <mutex>

namespace netweave {

struct Split::State {
  std::vector<int> rank_by_node;
  std::vector<std::function<void(Unpacker&)>> readers;  // by channel
  std::mutex mutex;
  std::vector<Exchange::Message> notes;  // by rank
};

Split::Split(Ranks ranks, std::vector<int> rank_by_node)
    : ranks_(std::move(ranks)), state_(std::make_shared<State>()) {
  state_->rank_by_node = std::move(rank_by_node);
  state_->notes.resize(ranks_.count());
}

int Split::rank_of(NodeId node) const {
  return state_->rank_by_node.empty() ? 0 : state_->rank_by_node[node];
}

Split::Channel Split::open_channel(std::function<void(Unpacker&)> read) const {
  state_->readers.push_back(std::move(read));
  return static_cast<Channel>(state_->readers.size() - 1);
}

void Split::tell(HostId host, Channel channel, const std::function<void(Packer&)>& write) const {
  const std::scoped_lock lock(state_->mutex);
  Packer out(state_->notes[rank_of(host)]);
  out(channel);
  write(out);
}

void Split::pack_notes(int rank, Packer& out) const {
  out(state_->notes[rank]);
  state_->notes[rank].clear();
}

void Split::read_notes(Unpacker& in) const {
  const auto bytes = in.take<Exchange::Message>();
  for (Unpacker notes(bytes); !notes.at_end();) state_->readers.at(notes.take<Channel>())(notes);
}

}  // namespace netweave
