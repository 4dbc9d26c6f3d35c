#include "engines/event_queue.hpp"

#include <set>

#include "tests/support/catch.hpp"

namespace netweave {
namespace {

TEST_CASE("the ideal engine's events run by time, and then in the order in which they were made") {
  // The last has more instants at once than the queue can remember the ends of.
  const std::uint32_t instants = GENERATE(1U, 5U, 2000U);
  Random random(1, instants, "events");
  EventQueue<int> queue;
  std::set<std::pair<Time, int>> expected;
  Time now = 0;
  for (int turn = 0; turn < 20'000 || !expected.empty(); ++turn) {
    if (turn < 20'000 && (expected.empty() || random.chance(0.6))) {
      const Time time = now + random.below(instants);
      queue.add(time, turn);
      expected.emplace(time, turn);
    } else {
      now = queue.next_time();
      REQUIRE(std::pair(now, queue.take()) == expected.extract(expected.begin()).value());
    }
  }
  CHECK(queue.empty());
  CHECK(queue.next_time() == kForever);
}

}  // namespace
}  // namespace netweave
