#include <algorithm>
#include <set>

#include "collectives/algorithms/double_binary_tree.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/library_run.hpp"

namespace netweave::test {
namespace {

constexpr Time kLatency = kMicrosecond;
constexpr Time kByteTime = kNanosecond;

// One channel under Simple, on which steps cost nothing unless `nccl` says so.
std::string bare(const std::string& keys,
                 const std::string& nccl = "launch: 0, proxy: 0, simple_latency: 0") {
  return keys + ", protocol: simple, nccl: {NCCL_MAX_NCHANNELS: 1, channel_rate: 1e8Gbps, " + nccl +
         "}";
}

CollectiveRecord outcome(const std::string& keys, HostId hosts, const Call& call,
                         const IdealNetwork::Options& options = {}) {
  LibraryRun run(keys, hosts, options);
  run.call_everywhere(call);
  return run.run();
}

auto about(Time time) { return Approx(static_cast<double>(time)).epsilon(1e-3); }

}  // namespace

TEST_CASE("the double binary tree of eight nodes is NCCL's") {
  const std::vector<std::int64_t> first{-1, 2, 4, 2, 0, 6, 4, 6};
  const std::vector<std::int64_t> second{1, 3, 1, 7, 5, 3, 5, -1};
  for (std::int64_t node = 0; node < 8; ++node) {
    CHECK(double_binary_tree(node, 8, false).parent.value_or(-1) == first[node]);
    CHECK(double_binary_tree(node, 8, true).parent.value_or(-1) == second[node]);
  }
}

TEST_CASE("a ring takes its closed-form time, and each cost adds as often as it is paid") {
  const auto finish = [](Bytes size, const std::string& nccl) {
    return outcome(bare("algorithm: ring", nccl), 8, {Operation::all_reduce, size}).finish;
  };
  const std::string free = "launch: 0, proxy: 0, simple_latency: 0";
  const Time first_clear_to_send = (4 * 64 * kByteTime) + kLatency;
  // With one message a part, each of the 14 hops waits for the last. 10 of them also send a credit.
  const Time small = finish(800, free);
  CHECK(small >= first_clear_to_send + (14 * ((100 * kByteTime) + kLatency)));
  CHECK(small <= first_clear_to_send + (14 * ((164 * kByteTime) + kLatency)));
  CHECK(finish(800, "launch: 0, proxy: 7us, simple_latency: 0") - small ==
        Approx(14 * 7e6).margin(1e6));
  CHECK(finish(800, "launch: 0, proxy: 0, simple_latency: 7us") - small ==
        Approx(15 * 7e6).margin(1e6));
  CHECK(finish(800, "launch: 50us, proxy: 0, simple_latency: 0") - small ==
        50 * kMicrosecond - first_clear_to_send);
  CHECK(finish(8'000'000, free) == about(14'000'000 * kByteTime));
  // Seven of the 15 steps add, at half the link's rate, and the link takes the rest.
  CHECK(finish(80'000'000, free + ", reduce_rate: 0.08Gbps") ==
        Approx(70'000'000 * 100e3).epsilon(0.02));
}

TEST_CASE("a protocol's flags load the link but are not data") {
  const auto [protocol, wire] = GENERATE(
      table<std::string, Bytes>({{"ll", 200}, {"ll128", 128 * 100 / 120}, {"simple", 100}}));
  LibraryRun run("algorithm: ring, protocol: " + protocol, 4);
  run.call_everywhere({Operation::all_gather, 96'000'000});
  const CollectiveRecord record = run.run();
  CHECK(record.kind->protocol == protocol);
  CHECK(run.network.bytes_from(0) == 72'000'000);
  CHECK(record.finish == Approx(720'000 * wire * kByteTime).epsilon(0.01));
  CHECK(record.kind->estimate == Approx(record.finish).epsilon(0.01));
}

TEST_CASE("at most one buffer is in flight") {
  // The link would carry 25 MB in a round trip.
  const Time round_trip = 500 * kMicrosecond;
  const auto [buffer, trips] = GENERATE(table<std::string, Time>({{"1MiB", 64}, {"4MiB", 16}}));
  const Time finish =
      outcome(bare("algorithm: ring", "NCCL_BUFFSIZE: " + buffer), 2,
              {Operation::broadcast, 64 * kMiB}, {.rate = 400 * kGbps, .latency = round_trip / 2})
          .finish;
  CHECK(finish == Approx(trips * round_trip).epsilon(0.06));
}

TEST_CASE("between servers nothing is sent before the receiver has called") {
  LibraryRun run("algorithm: auto", 2);
  run.call_everywhere({Operation::send, 1000}, {0, kMillisecond});
  run.run();
  CHECK(run.network.messages().front().src == 1);
  CHECK(run.network.messages().front().framing == 64);
  CHECK(run.network.messages().back().bytes == 1000);
  CHECK(run.network.messages().back().sent > kMillisecond + kLatency);
}

TEST_CASE("rings stay on their rails, and load every NIC alike") {
  const HostId count = GENERATE(2, 3, 4, 5);
  std::vector<std::uint32_t> servers(count * 8);
  for (HostId host = 0; host < servers.size(); ++host) servers[host] = host / 8;
  LibraryRun run("algorithm: ring", count * 8, {.servers = servers});
  const Bytes size = Bytes{count} * 8 * kMiB;
  run.call_everywhere({Operation::all_gather, size});
  CHECK(run.run().kind->channels == 16);
  std::vector<Bytes> through_nic(servers.size());
  for (const auto& message : run.network.messages()) {
    if (message.src / 8 == message.dst / 8) continue;
    REQUIRE(message.src % 8 == message.dst % 8);
    through_nic[message.src] += message.bytes;
  }
  CHECK(through_nic == std::vector<Bytes>(servers.size(), (size - kMiB) / 8));
}

TEST_CASE("an all-to-all visits distances in triangular order, and PXN keeps it on the rails") {
  LibraryRun flat(bare("algorithm: p2p"), 8);
  flat.call_everywhere({Operation::all_to_all, 8000});
  flat.run();
  std::vector<HostId> order;
  for (const auto& message : flat.network.messages()) {
    if (message.src == 0 && message.bytes > 0) order.push_back(message.dst);
  }
  CHECK(order == std::vector<HostId>{1, 3, 6, 2, 7, 5, 4});

  const bool has_pxn = GENERATE(true, false);
  LibraryRun rails(fmt::format("nccl: {{NCCL_PXN_DISABLE: {:d}}}", !has_pxn), 6,
                   {.servers = {0, 0, 1, 1, 2, 2}});
  rails.call_everywhere({Operation::all_to_all, 6000});
  rails.run();
  CHECK(has_pxn == std::ranges::all_of(rails.network.messages(), [](const auto& message) {
          return message.src / 2 == message.dst / 2 || message.src % 2 == message.dst % 2;
        }));
}

TEST_CASE("PAT takes log N messages when small, and N - 1 when large") {
  const auto [size, messages] = GENERATE(table<Bytes, int>({{1024, 5}, {32 * 64 * kKiB, 31}}));
  LibraryRun run(bare("algorithm: pat"), 32);
  run.call_everywhere({Operation::all_gather, size});
  run.run();
  CHECK(std::ranges::count_if(run.network.messages(), [](const auto& message) {
          return message.src == 0 && message.bytes > 0;
        }) == messages);
}

TEST_CASE("a late rank delays a collective by its lateness") {
  const std::string algorithm = GENERATE("ring", "tree", "halving_doubling", "sharp");
  const auto finish = [&](Time late) {
    LibraryRun run("algorithm: " + algorithm, 4, {.has_trees = true});
    run.call_everywhere({Operation::all_reduce, 4'000'000}, {0, 0, late, 0});
    const CollectiveRecord record = run.run();
    CHECK(record.last_start - record.start == late);
    return record.finish;
  };
  // What the others can do without it takes no longer than the whole.
  CHECK(finish(kSecond) - finish(0) == Approx(kSecond).margin(static_cast<double>(finish(0))));
  CHECK(finish(kSecond) > kSecond + (4'000'000 * kByteTime));
}

TEST_CASE("when a rank omits a collective, the others say whom they wait for") {
  LibraryRun run("algorithm: ring", 3);
  run.call_everywhere({Operation::all_gather, 3000});
  run.requests[1].clear();
  CHECK(run.run().finish == kNever);
  const auto waiting = run.network.waiting();
  REQUIRE(waiting.size() == 2);
  CHECK(waiting.at(2) == "all_gather 1 of a group of 3, for data from host1");
  CHECK(waiting.at(0) == "all_gather 1 of a group of 3, for clearance to send from host1");
}

TEST_CASE("collectives are matched within their own group") {
  LibraryRun run("algorithm: ring", 8);
  const GroupId half = run.library.add_group({7, 5, 6, 4}, {});
  for (HostId host = 4; host < 8; ++host)
    run.requests[host].push_back({half, {Operation::all_reduce, 400'000}});
  run.call_everywhere({Operation::all_gather, 8000});
  const CollectiveRecord first = run.run();
  REQUIRE(run.network.waiting().empty());
  CHECK(run.network.bytes_from(0) == 7000);
  CHECK(run.network.bytes_from(4) == 607'000);
  CHECK(run.library.records(half + 1).at(0).finish > first.finish);
}

TEST_CASE("calls of any kind may follow each other on the same pipes") {
  LibraryRun run("algorithm: auto", 6,
                 {.jitter = 50 * kMicrosecond, .servers = {0, 0, 0, 1, 1, 1}, .has_trees = true});
  const GroupId group = run.library.add_group({0, 1, 2, 3, 4, 5}, {});
  run.library.add_pair_sizes(nullptr);
  Random random(1, 0, "calls");
  Bytes bytes = 0;
  for (int count = 0; count < 200; ++count) {
    const Call call{static_cast<Operation>(random.below(12)), Bytes{1} << random.below(25),
                    static_cast<Rank>(random.below(6))};
    if (call.op == Operation::all_to_all_v) continue;
    bytes += run.library.announce(group, call).bytes;
    for (auto& requests : run.requests) requests.push_back({group, call});
  }
  run.run();
  CHECK(run.network.waiting().empty());
  CHECK(run.network.total_bytes() == bytes);
}

TEST_CASE("a call too long to count leaves no credit to the next") {
  const auto second_call = [](Bytes first) {
    LibraryRun run(bare("algorithm: ring, chunk: 100"), 2, {.latency = 100 * kMicrosecond});
    const GroupId group = run.library.add_group({0, 1}, {});
    run.requests[0] = {{group, {Operation::broadcast, first}},
                       {group, {Operation::broadcast, 8000}, kSecond}};
    run.requests[1] = run.requests[0];
    run.run();
    REQUIRE(run.network.total_bytes() == first + 8000);
    return run.library.records(group).at(1).finish - kSecond;
  };
  // Ten buffers of eight messages, each of which takes a round trip.
  CHECK(second_call(2'000'000) == Approx(10 * 200 * kMicrosecond).epsilon(0.01));
  CHECK(second_call(2'000'000) == second_call(100));
}

TEST_CASE("nobody leaves a barrier before everybody has come") {
  LibraryRun run("algorithm: auto", 5);
  run.call_everywhere({Operation::barrier}, {0, 0, 0, kMillisecond, 0});
  run.call_everywhere({Operation::barrier});
  CHECK(run.run().kind->bytes == 0);
  CHECK(run.library.records(1).at(0).start > kMillisecond);
}

TEST_CASE("the tuner keeps to NCCL's variables") {
  const auto [nccl, op, algorithm,
              protocol] = GENERATE(table<std::string, Operation, std::string, std::string>({
      // By NCCL's table, 64 nodes take 66.8 us by a tree under LL, and 636.6 us by a ring.
      {"", Operation::all_reduce, "tree", "ll"},
      {"NCCL_ALGO: Ring", Operation::all_reduce, "ring", "ll"},
      {"NCCL_ALGO: '^tree', NCCL_PROTO: 'LL128, Simple'", Operation::all_reduce, "ring", "ll128"},
      {"NCCL_ALGO: 'ring;allreduce:tree', NCCL_PROTO: '^LL,LL128'", Operation::all_reduce, "tree",
       "simple"},
      // 211.2 us by PAT, and 321.6 by a ring.
      {"", Operation::all_gather, "pat", "simple"},
      {"NCCL_ALGO: 'ring;allreduce:tree'", Operation::all_gather, "ring", "ll"},
      {"NCCL_COLLNET_ENABLE: 1", Operation::all_reduce, "sharp", "simple"},
  }));
  const CollectiveRecord record =
      outcome("nccl: {" + nccl + "}", 64, {op, 64}, {.rate = 400 * kGbps, .has_trees = true});
  CAPTURE(nccl);
  CHECK(record.kind->algorithm == algorithm);
  CHECK(record.kind->protocol == protocol);
}

TEST_CASE("channels follow the NICs, the size and the user's bounds") {
  const auto [nccl, size, channels] =
      GENERATE(table<std::string, Bytes, int>({{"", 8 * kMiB, 4},
                                               {"", 64 * kKiB, 2},
                                               {"NCCL_MIN_NCHANNELS: 9", 8 * kMiB, 9},
                                               {"NCCL_MAX_NCHANNELS: 3", 8 * kMiB, 3}}));
  CHECK(outcome("protocol: simple, algorithm: ring, nccl: {" + nccl + "}", 2,
                {Operation::all_reduce, size}, {.rate = 400 * kGbps})
            .kind->channels == channels);
}

TEST_CASE("a group that gets no tree falls back, and says so") {
  LibraryRun run("algorithm: sharp", 4);
  run.call_everywhere({Operation::all_reduce, 64 * kMiB});
  CHECK(run.run().kind->algorithm == "ring");
  CHECK_THAT(join(run.settings.findings().warnings, "\n"),
             Mentions("sharp cannot run all_reduce") && Mentions("no tree"));
}

}  // namespace netweave::test
