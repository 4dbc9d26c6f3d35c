#include "net/analysis/block_halves.hpp"

#include <algorithm>
#include <numeric>

namespace netweave {
namespace {

using BlockRates = std::vector<std::vector<Rate>>;

// Exchanges the two blocks that narrow the cut most, if any do. The first `near` are one side.
bool exchange_best(const BlockRates& between, std::vector<std::uint32_t>& order, std::size_t near) {
  std::vector<Rate> gain(order.size());  // of moving one block alone
  for (std::size_t one = 0; one < order.size(); ++one) {
    for (std::size_t other = 0; other < order.size(); ++other)
      gain[one] += between[order[one]][order[other]] * ((one < near) == (other < near) ? -1 : 1);
  }
  Rate best = 0;
  std::pair<std::size_t, std::size_t> pair;
  for (std::size_t one = 0; one < near; ++one) {
    for (std::size_t other = near; other < order.size(); ++other) {
      const Rate both = gain[one] + gain[other] - (2 * between[order[one]][order[other]]);
      if (both <= best) continue;
      best = both;
      pair = {one, other};
    }
  }
  std::swap(order[pair.first], order[pair.second]);
  return best > 0;
}

}  // namespace

std::vector<HostId> half_by_blocks(const Topology& network, const CircuitTable& circuits) {
  const std::size_t blocks = circuits.first_host.size();
  const std::vector<std::uint32_t>& block_of = circuits.block_of;
  BlockRates between(blocks, std::vector<Rate>(blocks));
  for (const Link& link : network.links()) {
    if (std::max(link.src, link.dst) < block_of.size() && block_of[link.src] != block_of[link.dst])
      between[block_of[link.src]][block_of[link.dst]] += link.spec.rate;
  }
  std::vector<std::uint32_t> order(blocks);
  std::iota(order.begin(), order.end(), 0);
  while (exchange_best(between, order, blocks / 2)) {
  }
  std::vector<std::size_t> place(blocks);
  for (std::size_t each = 0; each < blocks; ++each) place[order[each]] = each;
  std::vector<HostId> half(network.hosts().begin(), network.hosts().end());
  std::ranges::stable_sort(half, {}, [&](HostId host) { return place[block_of[host]]; });
  half.resize(half.size() / 2);
  std::ranges::sort(half);
  return half;
}

}  // namespace netweave
