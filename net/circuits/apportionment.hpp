#pragma once

#include "net/circuits/circuit_model.hpp"

namespace netweave {

// Divides the blocks' ports among the pairs of blocks.
class Apportionment {
 public:
  Apportionment(std::uint32_t blocks, std::uint32_t ports);

  // Does nothing unless both have a free port.
  bool add(std::uint32_t one, std::uint32_t other);
  // Again and again, gives a circuit to the pair that has the most weight for each that it has,
  // which is Adams's method. A pair with no weight gets none. `one` is below `other`.
  void fill(const std::function<double(std::uint32_t one, std::uint32_t other)>& weight);
  void fill_evenly();

  [[nodiscard]] std::vector<Circuit> circuits() const;

 private:
  std::vector<std::uint32_t> free_;
  std::vector<std::vector<std::uint32_t>> counts_;  // by the lower block, then the higher
};

// For models that join any block to any other.
void refuse_torus(const Settings& settings, const CircuitSite& site);

}  // namespace netweave
