#pragma once

#include <map>
#include <memory>

#include "core/results/collective_record.hpp"
#include "core/results/workload_records.hpp"

namespace netweave {

// Adds the parallelism to the kinds that a CallService reports. Equal kinds become one, whatever
// their groups, so that a pass over a job's records finds them all in the cache.
class CallKinds {
 public:
  using Kind = std::shared_ptr<const CallKind>;

  const Kind& serving(const Kind& kind, Parallelism parallelism) {
    Kind& known = by_source_[kind].at(static_cast<std::size_t>(parallelism));
    if (known) return known;
    CallKind named = *kind;
    named.parallelism = kParallelismNames.at(static_cast<std::size_t>(parallelism));
    Kind& shared = by_value_[named];
    if (!shared) shared = shared_kind(std::move(named));
    return known = shared;
  }
  // Lets go of the service's kinds, which the next group is unlikely to share.
  void forget_sources() { by_source_.clear(); }

 private:
  std::map<Kind, std::array<Kind, kParallelismNames.size()>> by_source_;
  std::map<CallKind, Kind> by_value_;
};

}  // namespace netweave
