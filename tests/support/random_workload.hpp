#pragma once

#include <span>
#include <string>

#include "core/ids.hpp"
#include "tests/support/draw.hpp"

namespace netweave::test {

// The keys of a tiny workload of any kind, as "kind: K, ...", for at least eight hosts. Only a
// scenario's first workload may leave its hosts to `placement`, so that the others always fit.
std::string random_workload(Draw& draw, std::span<const HostId> hosts, bool is_first);

}  // namespace netweave::test
