#pragma once

#include "tools/diagnose/playbook.hpp"

namespace netweave::playbook {

// How much longer a workload took than in a good run: the sum of `compute` and `network`.
struct Difference {
  std::string workload;
  Time baseline = 0;
  Time time = 0;
  Time compute = 0;
  Time network = 0;
  std::optional<std::size_t> host = {};  // the host whose compute grew most, if notably
  std::optional<std::size_t> port = {};  // the port to blame for `network`, if any
};

// Throws a ValueError unless both are finished runs of the same workloads, with the same bytes.
std::vector<Difference> compare(const Case& slow, const Verdict& verdict, const Case& good);

}  // namespace netweave::playbook
