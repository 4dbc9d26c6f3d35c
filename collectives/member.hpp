#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "collectives/communicator.hpp"
#include "core/ring.hpp"

namespace netweave {

// One rank of one communicator: the kernel that runs its blocks, and the proxy that feeds its NIC.
// It runs that rank's collectives one at a time.
//
// A step starts when its messages are here and each pipe that it writes has room. A reader makes
// room with a credit for each message that it has used. Between servers credits are NCCL's
// clear-to-send, and a writer also needs the first, which the reader gives when it is called.
class Member {
 public:
  // The member asks to be woken with `token`, and appends the tickets of ended calls to `finished`.
  Member(Communicator& communicator, Rank rank, std::uint32_t token, Ring<std::uint32_t>& finished);

  void call(Endpoint& endpoint, const Call& call, std::uint32_t ticket);
  void on_wake(Endpoint& endpoint);
  void on_data(Endpoint& endpoint, Peer writer);
  void on_credit(Endpoint& endpoint, Peer reader);

  // Describes what the rank waits for. The text is empty when it is idle.
  [[nodiscard]] std::string waiting_for() const;

 private:
  struct Request {
    const Recipe* recipe;
    Operation op;
    std::uint32_t ticket;
  };
  struct Running {
    Block block;
    const Step* step = nullptr;  // null once it has ended
    Bytes bytes = 0;             // of the step's messages
    std::int64_t marks = 0;
    bool is_working = false;
    Time free_since = 0;
    std::vector<std::uint32_t> dependants = {};
  };
  // The end of a block's step or, with a connection, a message that is then ready to leave.
  struct Due {
    Time time;
    std::uint64_t serial = 0;
    std::uint32_t block = kLaunch;
    ConnectionId connection = kNoId;
    Bytes bytes = 0;
    Bytes framing = 0;

    bool operator>(const Due& other) const {
      return std::pair(time, serial) > std::pair(other.time, other.serial);
    }
  };
  static constexpr std::uint32_t kLaunch = ~0U;

  [[nodiscard]] const Plan& plan() const { return *requests_.front().recipe->plan; }
  PipeEnd& end_for(std::vector<PipeEnd>& ends, Peer peer) const;
  [[nodiscard]] bool needs_credit(const PipeEnd& out) const;

  void begin(Endpoint& endpoint);
  void post_receives(Endpoint& endpoint);
  void launch(Time now);
  void fetch_step(Running& running);
  bool can_start(std::uint32_t block);
  [[nodiscard]] Time time_on_link(Bytes wire_bytes, bool is_local) const;
  Time work_of(const Running& running, Time now);
  void start_step(Endpoint& endpoint, std::uint32_t block);
  void end_step(Endpoint& endpoint, std::uint32_t block);
  void schedule(Endpoint& endpoint, Due due);
  void on_arrival(Endpoint& endpoint, std::vector<PipeEnd>& ends, Peer peer);
  void reset_pipes();
  void end_call(Time now);
  void advance(Endpoint& endpoint);

  Communicator* communicator_;
  Rank rank_;
  std::uint32_t token_;
  Ring<std::uint32_t>* finished_;
  RankPipes* pipes_;

  Ring<Request> requests_;  // the first is under way
  std::size_t called_ = 0;
  std::size_t ended_ = 0;
  Time begun_ = 0;
  std::vector<Running> blocks_;
  std::size_t live_blocks_ = 0;
  std::vector<std::uint32_t> to_try_;
  std::vector<Due> due_;  // a heap
  std::uint64_t serial_ = 0;
};

}  // namespace netweave
