#pragma once

#include <optional>

#include "core/ring.hpp"
#include "net/trees/tree.hpp"

namespace netweave {

// The parameter server of one ATP tree. It adds up what the switches have not, and its own host's
// part, which therefore never crosses a link.
class AtpServer {
 public:
  // `tree` and `atp` must outlive it.
  AtpServer(const Tree& tree, const AtpTree& atp, const TreeMember& member);

  // Returns the packet's sum if that is whole, as it still is for a worker that has missed it.
  std::optional<Packet> add(const Packet& packet);
  // Adds the host's own next packet. Returns its sum if that was all that it lacked.
  std::optional<Packet> add_own();

 private:
  struct Sum {
    std::uint64_t whole_groups = 0;
    std::uint64_t begun_groups = 0;
    std::uint32_t value = 0;
    std::uint32_t wire_bytes = 0;
    std::uint32_t window = 0;  // from its first answer on
    std::uint16_t rehash = 0;
    bool ends_message = false;
    bool has_collided = false;
    bool is_marked = false;
  };

  void merge(std::int64_t number, const AtpHeader& header);
  std::optional<Packet> answer(std::int64_t number);
  void adjust_window(std::int64_t number, const Sum& sum);

  const Tree& tree_;
  const AtpTree& atp_;
  std::int64_t groups_;
  std::uint32_t own_weight_;
  std::int64_t own_packets_;
  std::int64_t window_;
  std::int64_t round_ends_at_ = 0;
  Ring<Sum> sums_;
  Ring<std::uint64_t> workers_;  // by packet number and group
};

}  // namespace netweave
