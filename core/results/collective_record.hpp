#pragma once

#include <string>

#include "core/units.hpp"

namespace netweave {

// A collective on one group, from its first rank's call to its last rank's end.
struct CollectiveRecord {
  std::string op;
  std::int64_t ranks = 0;
  Bytes bytes = 0;
  Time start = kNever;
  Time finish = kNever;
  Time last_start = kNever;  // when the last rank began its part
  Time estimate = kNever;    // by the alpha-beta model, on an idle fabric
  std::string algorithm = {};
  std::string protocol = {};
  std::int64_t channels = 0;
  double skipped = 0;  // the share of its bytes that the reuse mode did not simulate
  // The number of servers that the ranks span, or 0 if unknown. A host in no server counts as one.
  std::int64_t servers = 0;
  std::string parallelism = {};  // the kind of parallelism that the call serves
};

}  // namespace netweave
