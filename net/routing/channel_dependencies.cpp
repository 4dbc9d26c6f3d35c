#include "net/routing/channel_dependencies.hpp"

#include <algorithm>

namespace netweave {

void ChannelDependencies::add(LinkId link, std::span<const PortId> ports) {
  std::vector<bool>& onward = onward_[link];
  if (onward.empty()) onward.resize(network_.links_from(network_.links()[link].dst).size());
  for (const PortId port : ports) onward[port] = true;
}

std::vector<LinkId> ChannelDependencies::find_cycle() const {
  enum class State : std::uint8_t { unseen, on_path, done };
  std::vector<State> states(onward_.size());
  std::vector<std::pair<LinkId, std::size_t>> path;  // with the next port to try
  for (LinkId start = 0; start < onward_.size(); ++start) {
    if (states[start] == State::unseen) path.emplace_back(start, 0);
    while (!path.empty()) {
      const LinkId link = path.back().first;
      const std::size_t port = path.back().second++;
      states[link] = State::on_path;
      if (port == onward_[link].size()) {
        states[link] = State::done;
        path.pop_back();
      } else if (onward_[link][port]) {
        const LinkId next = after(link, port);
        if (states[next] == State::on_path) return shortest_cycle_through(next);
        if (states[next] == State::unseen) path.emplace_back(next, 0);
      }
    }
  }
  return {};
}

std::vector<LinkId> ChannelDependencies::shortest_cycle_through(LinkId first) const {
  std::vector<LinkId> before(onward_.size(), kNoId);
  std::vector<LinkId> queue{first};
  for (std::size_t index = 0; before[first] == kNoId; ++index) {
    const LinkId link = queue[index];
    for (std::size_t port = 0; port < onward_[link].size(); ++port) {
      if (!onward_[link][port] || before[after(link, port)] != kNoId) continue;
      before[after(link, port)] = link;
      queue.push_back(after(link, port));
    }
  }
  std::vector<LinkId> cycle;
  for (LinkId link = before[first]; link != first; link = before[link]) cycle.push_back(link);
  cycle.push_back(first);
  std::ranges::reverse(cycle);
  return cycle;
}

}  // namespace netweave
