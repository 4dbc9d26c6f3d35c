#include "workloads/jobs/rank_logs.hpp"

#include "tests/support/catch.hpp"
#include "workloads/jobs/call_counter.hpp"

namespace netweave {
namespace {

template <class Log, class Entry>
std::vector<Entry> read_back(const std::vector<Entry>& entries) {
  Log log;
  for (const Entry& entry : entries) log.add(entry);
  std::vector<Entry> read;
  for (typename Log::Reader reader(log); !reader.empty(); reader.pop())
    read.push_back(reader.front());
  return read;
}

TEST_CASE("a number takes a byte for every seven bits, and is read back") {
  constexpr std::size_t kCount = 20'000;
  const unsigned bits = GENERATE(1U, 7U, 8U, 14U, 15U, 35U, 63U, 64U);
  const std::uint64_t least = std::uint64_t{1} << (bits - 1);
  const auto number = [&](std::size_t index) {
    return index % 2 == 0 ? least : least + (least - 1);
  };
  NumberLog log;
  for (std::size_t index = 0; index < kCount; ++index) log.add(number(index));

  // A block of 1,024 bytes wastes at most 9, and the last may be nearly empty.
  const std::size_t needed = kCount * ((bits + 6) / 7);
  CHECK(log.bytes() >= needed);
  CHECK(log.bytes() <= needed + (needed / 100) + 1100);

  NumberLog::Reader reader(log);
  std::size_t matched = 0;
  while (!reader.at_end() && reader.take() == number(matched)) ++matched;
  CHECK(matched == kCount);
}

TEST_CASE("waits and calls are read back as they were logged") {
  const std::vector<RankWait> waits{{0, 1, 0, 0, 0},
                                    {1, 500, 7, kNoTask - 1, 0},
                                    {kSecond, 2 * kSecond, kSecond + 3, 2, 131'071},
                                    {2 * kSecond, kForever, 128, 2, 0}};
  CHECK(read_back<WaitLog>(waits) == waits);
  const std::vector<RankCall> calls{{0, 0}, {0, 200}, {kForever, 1}};
  CHECK(read_back<CallLog>(calls) == calls);
  CHECK(read_back<WaitLog, RankWait>({}).empty());
  CHECK(read_back<CallLog, RankCall>({}).empty());
}

TEST_CASE("slots that name one group share its count of calls") {
  CallCounter counter(std::vector<std::uint32_t>{7, kNoId, 3, 7});
  CHECK(counter.count(3) == 0);
  CHECK(counter.count(0) == 1);
  CHECK(counter.count(2) == 0);
  CHECK(counter.made(3) == 2);
  CHECK(counter.group(3) == 7);
}

}  // namespace
}  // namespace netweave
