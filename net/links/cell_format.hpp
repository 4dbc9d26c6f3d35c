#pragma once

#include <cstdint>

#include "core/units.hpp"

namespace netweave {

// How a link cuts packets into cells. A packet's last cell is only as long as it needs to be.
struct CellFormat {
  std::uint16_t payload = 0;  // 0 on a link that carries whole packets
  std::uint16_t header = 0;

  [[nodiscard]] bool is_used() const { return payload != 0; }
  [[nodiscard]] Bytes overhead(Bytes packet) const {
    return is_used() ? divide_up(packet, Bytes{payload}) * header : 0;
  }
  bool operator==(const CellFormat&) const = default;
};

}  // namespace netweave
