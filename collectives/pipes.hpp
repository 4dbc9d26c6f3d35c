#pragma once

#include <deque>
#include <vector>

#include "collectives/step.hpp"
#include "core/ids.hpp"

namespace netweave {

// One rank's ends of its pipes. Set-up adds them, and then only that rank's thread touches them.
struct PipeEnd {
  static constexpr std::uint32_t kNobody = ~0U;

  Peer peer;                        // for a tree, its number in the group
  ConnectionId connection = kNoId;  // for data at the writer, for credits at the reader
  std::uint32_t waiting_block = kNobody;
  // Not yet used: messages at the reader; credits, or a tree's acknowledgements, at the writer.
  std::int32_t arrived = 0;
  bool is_local = false;  // inside a server
  // In the current call: messages sent at the writer, credits still to give at the reader.
  std::int64_t count = 0;
};

struct RankPipes {
  // Each ascends by peer, once the group is sealed.
  std::vector<PipeEnd> out;
  std::vector<PipeEnd> in;
};

// What a connection's tag stands for.
struct PipeName {
  std::uint32_t group = 0;
  Rank writer = 0;  // for a tree, its number in the group
  Rank reader = 0;
  std::uint32_t pipe_index = 0;
};

// A job's tags: a pipe has one for its data, and the next for its credits.
class PipeNames {
 public:
  explicit PipeNames(std::uint32_t first_tag) : first_tag_(first_tag) {}

  std::uint32_t add(const PipeName& name) {
    names_.push_back(name);
    return first_tag_ + (2 * static_cast<std::uint32_t>(names_.size() - 1));
  }
  [[nodiscard]] const PipeName& of(std::uint32_t tag) const {
    return names_[(tag - first_tag_) / 2];
  }
  static bool is_credit(std::uint32_t tag) { return tag % 2 == 1; }

 private:
  std::uint32_t first_tag_;  // even
  std::deque<PipeName> names_;
};

}  // namespace netweave
