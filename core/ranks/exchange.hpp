#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

namespace netweave {

// All that a run needs of MPI. A module that is loaded only for --mpi implements it, so nothing
// else links with MPI. Only one thread of a rank calls it.
class Exchange {
 public:
  using Message = std::vector<std::byte>;
  // Is called now and then while that rank's message is overdue. An exception ends the exchange,
  // and no other may follow.
  using Waiting = std::function<void(int rank, double seconds)>;

  virtual ~Exchange() = default;
  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  // Every rank sends one message to each other rank, and receives one from each. Both lists are by
  // rank, and a rank's own places in them are left alone.
  virtual void all_to_all(std::span<const Message> outgoing, std::span<Message> incoming,
                          const Waiting& waiting) = 0;
};

}  // namespace netweave
