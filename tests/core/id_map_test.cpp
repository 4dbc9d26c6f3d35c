#include "core/id_map.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "tests/support/catch.hpp"

namespace netweave {
namespace {

TEST_CASE("an id map keeps its values, whether or not they fit within it") {
  const std::uint32_t count = GENERATE(1U, 4U, 5U, 3000U);
  IdMap<std::uint32_t, 4> map;
  for (std::uint32_t id = 0; id < count; ++id) map.add(id, 3 * id);
  for (std::uint32_t id = 0; id < count; ++id) ++map[id];

  std::vector<std::uint32_t> all(count);
  std::iota(all.begin(), all.end(), 0U);
  std::vector<std::uint32_t> ids = map.ids();
  std::ranges::sort(ids);
  CHECK(ids == all);
  CHECK_THROWS_AS(map.take(count), std::out_of_range);

  CHECK(std::ranges::all_of(all, [&](std::uint32_t id) { return map.take(id) == (3 * id) + 1; }));
  CHECK(map.ids().empty());
  CHECK_THROWS_AS(map.take(0), std::out_of_range);
  CHECK(map[0] == 0);
}

}  // namespace
}  // namespace netweave
