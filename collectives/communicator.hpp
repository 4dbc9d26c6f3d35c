#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "collectives/algorithm.hpp"
#include "collectives/timeline.hpp"
#include "core/messaging.hpp"

namespace netweave {

// A group of ranks and the connections among them. Its collectives are matched by their order, and
// share nothing with another communicator's. Only its timeline changes once it is connected.
class Communicator {
 public:
  // It takes one connection tag a rank, from `first_tag` on. The algorithm must outlive it.
  Communicator(std::vector<HostId> hosts, const Algorithm& algorithm, Bytes chunk,
               std::uint32_t first_tag);

  struct Cost {
    Bytes bytes = 0;
    std::int64_t new_connections = 0;
  };
  // Set-up: announce each distinct call of each rank, then connect.
  Cost announce(Rank rank, const Call& call);
  void connect(Network& network);

  [[nodiscard]] Rank size() const { return static_cast<Rank>(hosts_.size()); }
  [[nodiscard]] HostId host(Rank rank) const { return hosts_[rank]; }
  // Null for a call that needs no message.
  [[nodiscard]] std::unique_ptr<Schedule> schedule(Rank rank, const Call& call) const;
  [[nodiscard]] ConnectionId connection(Rank from, Rank to) const;
  // Nothing for another communicator's tag.
  [[nodiscard]] std::optional<Rank> sender_of(std::uint32_t tag) const;

  Timeline<Call>& timeline() { return timeline_; }
  [[nodiscard]] const Timeline<Call>& timeline() const { return timeline_; }

 private:
  struct Outgoing {
    std::vector<Rank> destinations;  // ascending
    std::vector<ConnectionId> connections;
  };

  std::vector<HostId> hosts_;
  const Algorithm* algorithm_;
  Bytes chunk_;
  std::uint32_t first_tag_;
  std::vector<Outgoing> outgoing_;
  Timeline<Call> timeline_;
};

}  // namespace netweave
