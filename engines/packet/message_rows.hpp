#pragma once

#include <optional>

#include "core/results/workload_records.hpp"
#include "transport/connection.hpp"

namespace netweave {

// The table /messages of a workload, if its connections kept logs.
std::optional<RecordTable> message_rows(const ConnectionTable& table, std::uint32_t workload);

}  // namespace netweave
