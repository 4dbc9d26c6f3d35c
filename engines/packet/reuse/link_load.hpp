#pragma once

#include <span>
#include <vector>

#include "engines/packet/reuse/footprint.hpp"

namespace netweave {

// The competition on a call's links, rounded so coarsely that the same value recurs.
struct Conditions {
  // Crowding is 0 for a call that is alone, and rises with the demand on its most crowded link.
  int crowding = 0;
  std::uint64_t jobs = 0;  // a bit for each job whose calls share its links

  static std::uint64_t bit_of(std::uint32_t job) { return std::uint64_t{1} << (job % 64); }
  auto operator<=>(const Conditions&) const = default;
};

// Tracks the calls that are active on each link. A group has at most one active call, so the
// group's number identifies it.
class LinkLoad {
 public:
  explicit LinkLoad(std::size_t links) : links_(links) {}

  void add(std::uint32_t group, std::uint32_t job, const Footprint& footprint);
  void remove(std::uint32_t group, const Footprint& footprint);

  struct User {
    std::uint32_t group;
    std::uint64_t job_bit;  // zero if the call puts no load on this link
  };
  [[nodiscard]] std::span<const User> users(LinkId link) const { return links_[link].users; }
  [[nodiscard]] bool has_data(LinkId link) const { return links_[link].load > 0; }
  // The group's call must have been added.
  [[nodiscard]] Conditions conditions(std::uint32_t group, const Footprint& footprint) const;
  // Returns the other groups that have data on the footprint's links, possibly with repeats.
  [[nodiscard]] std::vector<std::uint32_t> neighbours(std::uint32_t group,
                                                      const Footprint& footprint) const;
  // Returns, in ascending order, the groups whose links have gained or lost load since the last
  // take_affected().
  std::vector<std::uint32_t> take_affected();

 private:
  struct OnLink {
    std::int64_t load = 0;
    std::vector<User> users;
  };

  void mark_users(const OnLink& link);

  std::vector<OnLink> links_;
  std::vector<std::uint32_t> affected_;
  std::vector<bool> is_affected_;  // by group
};

}  // namespace netweave
