#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "core/ids.hpp"

namespace netweave {

using StrandId = std::uint32_t;
using ResourceId = std::uint32_t;

// What one unit of a strand's rate takes from a resource.
struct Load {
  ResourceId resource = 0;
  float amount = 0;
};

// Weighted max-min fair rates, kept up to date as strands come and go. A strand's *level* is its
// rate times its size. All levels rise together, and each stops when its strand reaches its cap or
// fills a resource, its bottleneck.
//
// The rates are fair exactly if no strand on a bottleneck has a higher level than those that it
// stops (Bertsekas and Gallager, "Data Networks", section 6.5.2). So after a change only the
// strands that break this rule are solved again, and then those that they make break it.
class MaxMin {
 public:
  struct Strand {
    std::span<const Load> loads;  // on distinct resources; it must outlive the strand
    double scale = 1;             // multiplies the loads
    double size = 1;
    bool fits = false;  // at its cap it overfills no resource by itself
    double cap = 0;     // of the rate; it must be finite
  };
  struct User {
    StrandId strand;
    std::uint32_t load;  // an index of the strand's loads
    double amount;
  };

  // Most strands share no resource. With `sets_aside`, such a strand runs at its cap and is not
  // among its resources' users, until another comes to one of them.
  MaxMin(std::size_t resources, bool sets_aside)
      : resources_(resources), sole_users_(sets_aside ? resources : 0, kNoId) {}

  // The caller numbers the strands, and should keep the numbers small.
  void add(StrandId id, const Strand& strand);
  void remove(StrandId id);
  // On a resource that `is_reduced`, no strand is known to fit.
  void set_capacity(ResourceId resource, double capacity, bool is_reduced = false);

  // Holds a strand that is not aside below its cap, for the sake of `resource`. Infinity lifts it.
  void set_limit(StrandId id, double limit, ResourceId resource);

  [[nodiscard]] bool has_changes() const { return !added_.empty() || !pending_.empty(); }
  // How many loads the last solve() went through.
  [[nodiscard]] std::int64_t work() const { return work_; }
  // Returns the strands whose rates may have changed, among them all new ones that are not aside.
  std::span<const StrandId> solve();
  // The resources in use whose users or capacity changed before the last solve(), apart from those
  // that only gained their first user.
  [[nodiscard]] std::span<const ResourceId> changed() const { return changed_; }

  [[nodiscard]] double rate(StrandId id) const { return strands_[id].rate; }
  [[nodiscard]] double limit(StrandId id) const { return strands_[id].limit; }
  [[nodiscard]] bool is_aside(StrandId id) const { return strands_[id].is_aside; }
  // Returns kNoId for a strand at its cap.
  [[nodiscard]] ResourceId bottleneck(StrandId id) const {
    const StrandState& strand = strands_[id];
    return strand.bottleneck == kNoId && strand.limit < strand.cap ? strand.limiter
                                                                   : strand.bottleneck;
  }
  [[nodiscard]] const Strand& strand(StrandId id) const { return strands_[id]; }
  [[nodiscard]] double capacity(ResourceId id) const { return resources_[id].capacity; }
  [[nodiscard]] double used(ResourceId id) const { return resources_[id].used; }
  // What its users would take at their caps.
  [[nodiscard]] double offered(ResourceId id) const { return resources_[id].offered; }
  [[nodiscard]] std::span<const User> users(ResourceId id) const { return resources_[id].users; }

 private:
  struct StrandState : Strand {
    double rate = 0;
    double limit = std::numeric_limits<double>::infinity();
    ResourceId limiter = kNoId;
    ResourceId bottleneck = kNoId;
    bool is_present = false;
    bool is_aside = false;
    bool is_free = false;                    // it is being solved
    bool is_rising = false;                  // within one filling
    std::vector<std::uint32_t> places = {};  // by load, its index among the resource's users

    [[nodiscard]] double level() const { return rate * size; }
    [[nodiscard]] double ceiling() const { return std::min(cap, limit); }
  };
  struct Resource {
    double capacity = 0;
    double used = 0;
    double offered = 0;
    double slope = 0;  // within one filling, what its use gains with the level
    std::vector<User> users;
    std::uint32_t stopped = 0;  // the strands whose bottleneck it is
    bool is_reduced = false;
    bool is_pending = false;
    bool is_touched = false;

    [[nodiscard]] bool can_fill() const;
    [[nodiscard]] bool is_full() const;
  };

  bool set_aside(StrandId id);
  void enter(StrandId id);
  void note_change(ResourceId id);
  void set_free(StrandId id);
  [[nodiscard]] double slope_of(const Resource& resource) const;
  void fill();
  void set_rate(StrandState& strand, double rate);
  void set_bottleneck(StrandState& strand, ResourceId bottleneck);
  void stop(StrandState& strand, double rate, ResourceId bottleneck);
  void free_violators(ResourceId id);

  std::vector<Resource> resources_;
  std::vector<StrandId> sole_users_;  // by resource: a strand that is set aside, kShared or kNoId
  std::vector<StrandState> strands_;
  std::int64_t work_ = 0;
  std::vector<StrandId> added_;
  std::vector<ResourceId> pending_;
  std::vector<ResourceId> changed_;
  std::vector<StrandId> free_;
  std::vector<ResourceId> touched_;
  std::vector<std::pair<double, ResourceId>> fill_levels_;  // a heap of lower bounds
  std::vector<std::pair<double, StrandId>> cap_levels_;
};

}  // namespace netweave
