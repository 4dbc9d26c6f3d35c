#pragma once

#include <span>
#include <vector>

#include "engines/packet/reuse/footprint.hpp"

namespace netweave {

// What a call meets on its links, coarsely enough that it recurs.
struct Conditions {
  // 0 when it is alone. Otherwise it rises with the load that is asked of its most crowded link.
  int crowding = 0;
  std::uint64_t jobs = 0;  // a bit for each job whose calls it meets

  static std::uint64_t bit_of(std::uint32_t job) { return std::uint64_t{1} << (job % 64); }
  auto operator<=>(const Conditions&) const = default;
};

// The calls under way on each link. A group has at most one, and so stands for it.
class LinkLoad {
 public:
  explicit LinkLoad(std::size_t links) : links_(links) {}

  void add(std::uint32_t group, std::uint32_t job, const Footprint& footprint);
  void remove(std::uint32_t group, const Footprint& footprint);

  struct User {
    std::uint32_t group;
    std::uint64_t job_bit;  // zero if it has no load here
  };
  [[nodiscard]] std::span<const User> users(LinkId link) const { return links_[link].users; }
  [[nodiscard]] bool has_data(LinkId link) const { return links_[link].load > 0; }
  // Of a call that has been added.
  [[nodiscard]] Conditions conditions(std::uint32_t group, const Footprint& footprint) const;
  // Those with data on its links; a group may come more than once.
  [[nodiscard]] std::vector<std::uint32_t> neighbours(std::uint32_t group,
                                                      const Footprint& footprint) const;
  // The groups whose links have gained or lost a user since the last call, ascending.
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
