#pragma once

#include <compare>
#include <cstdint>
#include <string_view>

#include "core/units.hpp"

namespace netweave {

// A place in a group, from 0.
using Rank = std::uint32_t;

enum class Operation : std::uint8_t {
  all_reduce,
  all_gather,
  reduce_scatter,
  all_to_all,
  broadcast,  // from rank 0
};

// In the enum's order.
inline constexpr std::string_view kOperationNames =
    "all_reduce all_gather reduce_scatter all_to_all broadcast";

std::string_view name_of(Operation op);
// `name` is one of kOperationNames.
Operation operation_named(std::string_view name);

// What every rank of a group asks for.
struct Call {
  Operation op = Operation::all_reduce;
  // As nccl-tests counts it: the whole buffer, of which each rank's piece is one Nth.
  Bytes size = 0;

  auto operator<=>(const Call&) const = default;
};

}  // namespace netweave
