#pragma once

#include <map>
#include <memory>
#include <string>

#include "collectives/communicator.hpp"

namespace netweave {

// One rank of one communicator. It runs that rank's collectives, one at a time.
class Member {
 public:
  // Bounds the memory that queued messages take. At the default chunk it is 1 GiB in flight.
  static constexpr std::int64_t kMostUnacknowledged = 8192;

  Member(Communicator& communicator, Rank rank) : communicator_(&communicator), rank_(rank) {}

  // Records that the rank has asked for a collective, which may have to wait for earlier ones.
  void note_call(const Call& call, Time now);
  // Starts the oldest such collective; the member must be idle.
  void begin(const Call& call);
  void on_delivered(Rank from);
  void on_acknowledged() { ++acknowledged_; }
  // Sends what is due. Returns true when the collective has thereby ended: its data is all here,
  // and all that it sent is acknowledged.
  bool advance(Endpoint& endpoint);

  [[nodiscard]] bool is_busy() const { return is_busy_; }
  [[nodiscard]] const Communicator& communicator() const { return *communicator_; }
  [[nodiscard]] std::string waiting_for() const;

 private:
  [[nodiscard]] bool expects_data() const { return schedule_ && received_ < schedule_->receives(); }
  void take_early_data();

  Communicator* communicator_;
  Rank rank_;
  std::size_t called_ = 0;
  std::size_t ended_ = 0;
  // Messages, by sender, that came before their turn or before their collective was called. A
  // connection keeps its order, so a count is enough to match them later.
  std::map<Rank, std::int64_t> early_;

  bool is_busy_ = false;
  Call call_;
  std::unique_ptr<Schedule> schedule_;
  std::int64_t sent_ = 0;
  std::int64_t acknowledged_ = 0;
  std::int64_t received_ = 0;
};

}  // namespace netweave
