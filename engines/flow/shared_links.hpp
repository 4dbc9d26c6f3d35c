#pragma once

#include <span>
#include <vector>

#include "engines/flow/max_min.hpp"
#include "engines/flow/reply_rates.hpp"
#include "engines/flow/voq_shares.hpp"
#include "net/links/class_scheduler.hpp"

namespace netweave {

// A pool is a set of links that all traffic uses alike. It goes by the id of its first link.
using PoolId = LinkId;

// Shares pools of links among strands: first among the classes, as a port's scheduler does, and
// then within each class by max-min fairness, or by VOQ. Resource `pool * classes + index` is one
// class's part.
class SharedLinks {
 public:
  // `classes` are those that have traffic.
  SharedLinks(std::size_t pools, std::vector<std::uint8_t> classes);

  // `policy` must outlive it.
  void set_pool(PoolId pool, double capacity, const SchedulingPolicy& policy);
  // `replies` are scaled as the strand's loads are. They and `voqs` must outlive it.
  void add(StrandId id, const MaxMin::Strand& strand, std::span<const Load> replies = {},
           std::span<const Voqs> voqs = {});
  void remove(StrandId id);

  [[nodiscard]] bool has_changes() const {
    return solver_.has_changes() || !pending_.empty() || replies_.has_changes();
  }
  // Returns the strands whose rates may have changed.
  std::span<const StrandId> solve();
  // The pools in which the last solve() found other users than before, if some were shared.
  [[nodiscard]] std::span<const PoolId> changed() const { return changed_; }

  // How many loads the last solve() went through.
  [[nodiscard]] std::int64_t work() const { return work_; }

  [[nodiscard]] const MaxMin& rates() const { return solver_; }
  [[nodiscard]] PoolId pool_of(ResourceId resource) const {
    return pools_.empty() ? resource : resource / class_count();
  }
  // What replies leave of it.
  [[nodiscard]] double capacity(PoolId pool) const {
    return pools_.empty() ? solver_.capacity(pool) : replies_.room(pool);
  }
  // What the strands of all classes would take from the pool at their caps.
  [[nodiscard]] double offered(PoolId pool) const {
    double sum = 0;
    for (ResourceId index = 0; index < class_count(); ++index)
      sum += solver_.offered((pool * class_count()) + index);
    return sum;
  }
  [[nodiscard]] std::size_t user_count(PoolId pool) const {
    std::size_t count = 0;
    for (ResourceId index = 0; index < class_count(); ++index)
      count += solver_.users((pool * class_count()) + index).size();
    return count;
  }

  template <class Visit>
  void for_each_user(PoolId pool, Visit visit) const {
    for (ResourceId index = 0; index < class_count(); ++index) {
      for (const MaxMin::User& user : solver_.users((pool * class_count()) + index)) visit(user);
    }
  }

 private:
  struct Pool {
    const SchedulingPolicy* policy = nullptr;
    bool is_pending = false;
  };

  [[nodiscard]] std::uint32_t class_count() const {
    return static_cast<std::uint32_t>(classes_.size());
  }
  void note_change(std::span<const Load> loads);
  void note_change(PoolId pool);
  void allot(PoolId id);
  void make_room_for_replies();

  std::vector<std::uint8_t> classes_;
  MaxMin solver_;
  ReplyRates replies_;
  VoqShares voqs_;
  std::vector<PoolId> changed_;
  std::vector<StrandId> solved_;
  std::int64_t work_ = 0;
  // These two are used only where there are several classes.
  std::vector<Pool> pools_;
  std::vector<PoolId> pending_;
};

}  // namespace netweave
