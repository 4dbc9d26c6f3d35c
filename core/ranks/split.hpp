#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/ids.hpp"
#include "core/ranks/ranks.hpp"

namespace netweave {

// Which MPI rank runs each node, as a handle that is cheap to copy. It also carries the notes that
// agents would otherwise leave for each other in shared memory.
class Split {
 public:
  using Channel = std::uint32_t;

  // With no list, every node is on the first rank.
  explicit Split(Ranks ranks = {}, std::vector<int> rank_by_node = {});

  [[nodiscard]] const Ranks& ranks() const { return ranks_; }
  [[nodiscard]] int rank_of(NodeId node) const;
  [[nodiscard]] bool is_here(NodeId node) const { return rank_of(node) == ranks_.own(); }

  // All ranks open the same channels before the run. `read` takes one note, between windows.
  [[nodiscard]] Channel open_channel(std::function<void(Unpacker&)> read) const;
  // Any thread may write a note for a host of another rank. It is read before anything arrives
  // there that is sent later, and the notes of one host keep their order.
  void tell(HostId host, Channel channel, const std::function<void(Packer&)>& write) const;

  // These two move the notes of a window.
  void pack_notes(int rank, Packer& out) const;
  void read_notes(Unpacker& in) const;

 private:
  struct State;

  Ranks ranks_;
  std::shared_ptr<State> state_;
};

}  // namespace netweave
