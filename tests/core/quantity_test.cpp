#include "core/quantity.hpp"

#include "core/random.hpp"
#include "tests/support/catch.hpp"

namespace netweave {

TEST_CASE("quantities are read in every documented form") {
  CHECK(parse_size("1500") == 1500);
  CHECK(parse_size("2 MB") == 2'000'000);
  CHECK(parse_size("1.5kB") == 1500);
  CHECK(parse_size("64KiB") == 65'536);
  CHECK(parse_size("13e9") == 13'000'000'000);
  CHECK(parse_time("0") == 0);
  CHECK(parse_time("0.001ms") == 1'000'000);
  CHECK(parse_time("2.001 s") == 2'001'000'000'000);
  CHECK(parse_time("3\u00b5s") == 3'000'000);
  CHECK(parse_time("3 \u03bcs") == 3'000'000);
  CHECK(parse_time("1e3NS") == 1'000'000);
  CHECK(parse_rate("400Gbps") == 400'000'000'000);
  CHECK(parse_rate("400 gb/s") == 400'000'000'000);
  CHECK(parse_rate("50GB/s") == 400'000'000'000);
  CHECK(parse_integer("010") == 10);
  CHECK(parse_integer("1e9") == 1'000'000'000);
}

TEST_CASE("an ambiguous quantity is refused with its cause") {
  CHECK_THROWS_WITH(parse_size("1Gb"), Mentions("bits or bytes"));
  CHECK_THROWS_WITH(parse_rate("100GBPS"), Mentions("bits or bytes"));
  CHECK_THROWS_WITH(parse_size("1,500"), Mentions("comma"));
  CHECK_THROWS_WITH(parse_size("1.5"), Mentions("whole number"));
  CHECK_THROWS_WITH(parse_size("2M"), Mentions("not a size"));
  CHECK_THROWS_WITH(parse_time("10"), Mentions("unit"));
  CHECK_THROWS_WITH(parse_rate("100"), Mentions("unit"));
  CHECK_THROWS_WITH(parse_time("-1us"), Mentions("negative"));
  CHECK_THROWS_WITH(parse_time("1e30s"), Mentions("too large"));
  CHECK_THROWS_WITH(parse_number("nan"), Mentions("not a number"));
}

TEST_CASE("a depth follows the port") {
  CHECK(parse_depth("400KB").at(400 * kGbps, 0, 1) == 400'000);
  CHECK(parse_depth("32us").at(100 * kGbps, 0, 1) == 400'000);
  // 625,344 B is 151 packets, and a fifth of those is 31.
  CHECK(parse_depth("0.2bdp").at(400 * kGbps, 12'506'880, 4160) == 31 * 4160);
}

TEST_CASE("a formatted quantity reads back unchanged") {
  Random random(1, 0, "test");
  for (int i = 0; i < 1000; ++i) {
    const auto value = static_cast<std::int64_t>(random.bits() >> (18 + random.below(46)));
    REQUIRE(parse_size(format_size(value)) == value);
    REQUIRE(parse_time(format_time(value)) == value);
    REQUIRE(parse_rate(format_rate(value)) == value);
  }
}

}  // namespace netweave
