#pragma once

#include <vector>

#include "core/random.hpp"
#include "core/recorder.hpp"
#include "net/packet.hpp"

// ATP (Lao et al., 2021), as in-ATP/ATP implements it. One member of a tree is its parameter
// server, and the others are its workers. A worker's switch adds up its group of workers, and the
// server's switch adds up the groups. What they cannot add goes on to the server, which does the
// rest and sends the answer down the tree. That frees the slots.
namespace netweave {

inline constexpr std::size_t kAtpFanIn = 64;  // the bits of a bitmap

constexpr std::uint64_t first_bits(std::size_t count) {
  return count == kAtpFanIn ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

// Where one sum of a tree finds its slots in a switch's pool. It is a permutation, so the sums of
// one job collide only where they outnumber the slots, but each job has another.
struct SlotHash {
  std::uint64_t first = 0;
  std::uint64_t step = 0;

  [[nodiscard]] std::size_t index(std::uint64_t position, std::size_t pool) const {
    return (first + (step * position)) % pool;
  }
};

struct WorkerGroup {
  std::uint32_t vertex = kNoId;  // that adds it up; none for a lone worker
  std::uint64_t workers = 0;     // a bit for each
  SlotHash hash = {};
};

struct AtpCounters {
  Counter absorbed;
  Counter collisions;
  Counter flushes;
  Counter server_packets;
  Counter checked_sums;
  Counter slots_used;
};

// What the packets of an ATP tree carry, in fields that they have no other use for.
struct AtpHeader {
  static constexpr std::int16_t kWholeGroups = -1;

  // On the way up: which workers of one group are in the packet, or else which whole groups.
  std::int16_t group = kWholeGroups;
  std::uint64_t bitmap = 0;
  bool has_collided = false;
  // Stands for the data, so that each destination can check its sum.
  std::uint32_t value = 0;
  // Which of a window position's slots it takes. An answer also names that for the next packet.
  std::uint16_t rehash = 0;
  std::uint16_t next_rehash = 0;
  std::uint32_t window = 0;  // in an answer

  static AtpHeader of(const Packet& packet) {
    if (packet.kind != PacketKind::contribution) {
      return {.value = packet.byte_count,
              .rehash = packet.entropy,
              .next_rehash = static_cast<std::uint16_t>(packet.sack),
              .window = static_cast<std::uint32_t>(packet.sack >> 32U)};
    }
    // A worker's packets all hold its weight, until they have passed a switch.
    return {packet.sack_offset, packet.sack, packet.was_withheld,
            packet.switches == 0 ? value_of(packet.byte_count, packet.sequence) : packet.byte_count,
            packet.entropy};
  }
  // After the packet's kind and address.
  void write_to(Packet& packet) const {
    packet.sack_offset = group;
    packet.sack = packet.kind == PacketKind::contribution
                      ? bitmap
                      : (std::uint64_t{window} << 32U) | next_rehash;
    packet.was_withheld = has_collided;
    packet.byte_count = value;
    packet.entropy = rehash;
  }

  static std::uint32_t weight_of(HostId host) {
    return static_cast<std::uint32_t>(combine(host, "weight")) | 1U;
  }
  // It is linear in the weight, so the sum of the weights gives that of the values.
  static std::uint32_t value_of(std::uint32_t weight, std::uint32_t sequence) {
    return weight * ((2 * sequence) + 1);
  }
};

// What an ATP tree has beyond any other.
struct AtpTree {
  std::uint64_t reservation = 0;  // the same for the trees of one group of ranks
  std::uint32_t server = kNoId;   // a row of the members
  std::vector<WorkerGroup> groups = {};
  SlotHash root_hash = {};
  std::vector<NodeId> adders = {};  // the switch of each sum that takes slots
  std::uint16_t rehashes = 1;       // the slots that a window position can move among
  std::uint32_t total_weight = 0;
  AtpCounters counters = {};
};

}  // namespace netweave
