#pragma once

#include <string>
#include <vector>

#include "net/fabric_plan.hpp"

namespace netweave {

// Sorts the links by what they join: "scale_up", "nic" from a GPU to a NIC that is a node, "host"
// from either to the network, and pairs of tiers such as "leaf_spine".
class LinkTiers {
 public:
  explicit LinkTiers(const FabricPlan& plan);

  // Those that the fabric has, from the hosts up, and always "scale_up" and "host".
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] std::size_t of(LinkId link) const { return index_of_[link]; }

 private:
  std::vector<std::string> names_;
  std::vector<std::uint32_t> index_of_;
};

}  // namespace netweave
