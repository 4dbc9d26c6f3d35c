#include "tools/bench/nccl_variant.hpp"

#include "core/text.hpp"

namespace netweave {

std::optional<Bytes> nccl_type_size(std::string_view type) {
  if (!is_among(type, kNcclTypes)) return std::nullopt;
  if (is_among(type, "int64 uint64 double")) return 8;
  if (is_among(type, "int32 uint32 float int")) return 4;
  return is_among(type, "half bfloat16") ? 2 : 1;
}

bool is_nccl_redop(std::string_view word) { return is_among(word, kNcclRedops); }

// This follows NCCL's ncclNvlsSupported, in src/include/device.h.
bool nvls_reduces(std::string_view type, std::string_view redop) {
  if (nccl_type_size(type) == 1) return false;
  return redop == "sum" || (is_among(redop, "min max") && !is_among(type, "float double"));
}

}  // namespace netweave
