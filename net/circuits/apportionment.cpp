#include "net/circuits/apportionment.hpp"

#include <algorithm>
#include <queue>

#include "core/format.hpp"

namespace netweave {

Apportionment::Apportionment(std::uint32_t blocks, std::uint32_t ports)
    : free_(blocks, ports), counts_(blocks, std::vector<std::uint32_t>(blocks)) {}

bool Apportionment::add(std::uint32_t one, std::uint32_t other) {
  if (one == other || free_[one] == 0 || free_[other] == 0) return false;
  --free_[one];
  --free_[other];
  ++counts_[std::min(one, other)][std::max(one, other)];
  return true;
}

void Apportionment::fill(const std::function<double(std::uint32_t, std::uint32_t)>& weight) {
  struct Claim {
    bool has_none;
    double load;
    // Among equal claims, neighbours come first, so that few ports still join all blocks.
    std::int64_t nearness;
    std::int64_t earliness;
    std::uint32_t one;
    std::uint32_t other;

    auto operator<=>(const Claim&) const = default;
  };
  const auto blocks = static_cast<std::uint32_t>(free_.size());
  std::priority_queue<Claim> claims;
  const auto claim = [&](std::uint32_t one, std::uint32_t other) {
    const std::uint32_t count = counts_[one][other];
    const double load = weight(one, other) / std::max(count, 1U);
    const std::int64_t distance = std::min(other - one, blocks + one - other);
    if (load > 0) claims.push({count == 0, load, -distance, -std::int64_t{one}, one, other});
  };
  for (std::uint32_t one = 0; one < blocks; ++one) {
    for (std::uint32_t other = one + 1; other < blocks; ++other) claim(one, other);
  }
  while (!claims.empty()) {
    const Claim first = claims.top();
    claims.pop();
    if (add(first.one, first.other)) claim(first.one, first.other);
  }
}

void Apportionment::fill_evenly() {
  fill([](std::uint32_t /*one*/, std::uint32_t /*other*/) { return 1.0; });
}

std::vector<Circuit> Apportionment::circuits() const {
  std::vector<Circuit> all;
  for (std::uint32_t one = 0; one < counts_.size(); ++one) {
    for (std::uint32_t other = one + 1; other < counts_.size(); ++other)
      all.insert(all.end(), counts_[one][other], {one, other});
  }
  return all;
}

void refuse_torus(const Settings& settings, const CircuitSite& site) {
  if (site.cube.empty()) return;
  settings.fail("kind", fmt::format("'{}' needs the topology optical_pods or rotor; try 'slices'",
                                    settings.kind()));
}

}  // namespace netweave
