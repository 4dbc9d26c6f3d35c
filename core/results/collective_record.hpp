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
  double skipped = 0;        // the share of its bytes that the reuse mode did not simulate
  std::int64_t servers = 0;  // that its ranks are in, where a host in none is its own; 0 if unknown
  std::string parallelism = {};  // why the job makes it
};

}  // namespace netweave
