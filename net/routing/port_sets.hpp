#pragma once

#include <span>
#include <vector>

#include "core/ids.hpp"

namespace netweave {

// A table of sets of ports, which all the routers of a regular network share.
class PortSets {
 public:
  explicit PortSets(std::size_t entries = 0) : entries_(entries) {}

  [[nodiscard]] std::span<const PortId> operator[](std::size_t entry) const {
    return {ports_.data() + entries_[entry].first, entries_[entry].count};
  }

  // An entry is filled before the next is begun.
  void append(std::size_t entry, std::span<const PortId> ports) {
    Entry& set = entries_[entry];
    if (set.count == 0) set.first = static_cast<std::uint32_t>(ports_.size());
    set.count += static_cast<std::uint32_t>(ports.size());
    ports_.insert(ports_.end(), ports.begin(), ports.end());
  }
  void copy(std::size_t from, std::size_t to) { entries_[to] = entries_[from]; }

 private:
  struct Entry {
    std::uint32_t first = 0;
    std::uint32_t count = 0;
  };

  std::vector<Entry> entries_;
  std::vector<PortId> ports_;
};

}  // namespace netweave
