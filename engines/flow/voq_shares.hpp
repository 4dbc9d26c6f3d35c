#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engines/flow/max_min.hpp"

namespace netweave {

// The virtual output queues from which one of a strand's loads comes. Those of a call advance
// together, so they count as one wide queue.
struct Voqs {
  std::uint64_t name = 0;   // equal for the same queues
  std::uint64_t exits = 0;  // equal for the same last ports
  float width = 0;          // the load over the bytes of the busiest queue; zero without any
};

// Shares resources first among VOQs and then among the strands in each, by limiting the solver's
// rates. A weight for each strand would not do, since its NIC is still shared by flow.
//
// A last port serves its VOQs in turn. A congested link before it is shared as their windows are,
// of which each of a port's n VOQs holds 1 / (n + 1).
class VoqShares {
 public:
  // `voqs` has one entry for each of the strand's loads, or none. It must outlive the strand.
  void add(StrandId id, std::span<const Voqs> voqs);
  // Must follow each solve(), with its result. It leaves the solver with changes until all fits.
  void revise(MaxMin& solver, std::span<const StrandId> solved);

 private:
  struct Strand {
    std::span<const Voqs> voqs;
    std::vector<double> limits;  // by load
  };
  struct Claim {
    double weight = 0;
    double amount = 0;  // what it wants, and after share_out() what it gets
    bool is_cut = false;
  };
  struct Member {
    MaxMin::User user;
    Voqs voqs;
  };

  static void share_out(std::span<Claim> claims, double capacity);
  [[nodiscard]] bool list_members(const MaxMin& solver, ResourceId resource);
  [[nodiscard]] double wanted_rate(const MaxMin& solver, ResourceId resource,
                                   const MaxMin::User& user) const;
  void share(const MaxMin& solver, ResourceId resource);
  void set_limit(const MaxMin::User& user, double limit);

  bool is_used_ = false;
  std::vector<Strand> strands_;
  std::vector<ResourceId> stale_;
  std::vector<Member> members_;  // of one resource, by exits and then by name
  std::vector<StrandId> revised_;
};

}  // namespace netweave
