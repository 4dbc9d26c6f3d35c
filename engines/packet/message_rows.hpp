#pragma once

#include <optional>

#include "transport/connection.hpp"
#include "workloads/records.hpp"

namespace netweave {

// The table /messages of a workload, if its connections kept logs.
std::optional<RecordTable> message_rows(const ConnectionTable& table, std::uint32_t workload);

}  // namespace netweave
