#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/units.hpp"

namespace netweave {

// What nccl-tests' -d, -o and -r choose. Each is empty where it is not stated.
struct NcclVariant {
  std::string type = {};
  std::string redop = {};
  std::string root = {};
};

// How nccl-tests times a size.
struct NcclCalls {
  std::int64_t warmups = 0;
  std::int64_t iterations = 1;
};

inline constexpr std::string_view kNcclTypes =
    "int8 uint8 int32 uint32 int64 uint64 half float double bfloat16 f8e4m3 f8e5m2 char int";
inline constexpr std::string_view kNcclRedops = "sum prod max min avg mulsum";

// Returns nothing unless `type` is one of kNcclTypes.
std::optional<Bytes> nccl_type_size(std::string_view type);
bool is_nccl_redop(std::string_view word);
// Whether NVSwitches can do that reduction.
bool nvls_reduces(std::string_view type, std::string_view redop);

}  // namespace netweave
