#pragma once

#include <span>
#include <vector>

#include "engines/flow/max_min.hpp"

namespace netweave {

// What the strands' acknowledgements take from each pool. They are small and pass the data's
// queues, so no link holds them back: they only leave less for the data.
class ReplyRates {
 public:
  // A load's resource is `pool * classes` and the index of its class.
  ReplyRates(std::size_t pools, std::uint32_t classes) : pools_(pools), classes_(classes) {}

  // `loads`, times `scale`, are for one unit of the strand's rate, and must outlive it.
  void add(StrandId id, std::span<const Load> loads, double scale);
  void set_rate(StrandId id, double rate);
  void set_capacity(std::uint32_t pool, double capacity) { pools_[pool].capacity = capacity; }

  // What is left for data, as it was when the pool was last among the changes.
  [[nodiscard]] double room(std::uint32_t pool) const;
  [[nodiscard]] bool has_replies(std::uint32_t pool) const { return pools_[pool].reserved > 0; }
  [[nodiscard]] bool has_changes() const { return !changed_.empty(); }
  // Returns the pools whose room has changed enough to matter.
  std::span<const std::uint32_t> take_changes();

 private:
  struct Strand {
    std::span<const Load> loads;
    double scale = 0;
    double rate = 0;
  };
  struct Pool {
    double capacity = 0;
    double used = 0;
    double reserved = 0;
    bool is_changed = false;

    [[nodiscard]] bool is_stale() const;
  };

  std::vector<Strand> strands_;
  std::vector<Pool> pools_;
  std::uint32_t classes_;
  std::vector<std::uint32_t> changed_;
  std::vector<std::uint32_t> taken_;
};

}  // namespace netweave
