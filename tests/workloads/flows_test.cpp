#include <algorithm>
#include <set>

#include "core/format.hpp"
#include "tests/support/workload_run.hpp"

namespace netweave::test {
namespace {

using Sent = std::vector<std::tuple<HostId, HostId, Bytes, Time>>;

// In the order of the connections, which is that of the result's rows.
Sent sent_in(const WorkloadRun& run) {
  run.require_complete();
  auto messages = run.network.messages();
  std::ranges::stable_sort(messages, {}, &IdealNetwork::Message::connection);
  Sent sent;
  for (const auto& message : messages) {
    sent.emplace_back(message.src, message.dst, message.bytes, message.sent);
  }
  return sent;
}

std::string reading(const InputFile& file) {
  const char* format = file.path().ends_with(".txt") ? "hpcc" : "auto";
  return fmt::format("{{kind: flows, path: '{}', format: {}}}", file.path(), format);
}

WorkloadRun run_file(const std::string& name, const std::string& content) {
  return {reading(InputFile(name, content)), IdealNetwork(4)};
}

std::string refusal_of(const std::string& name, const std::string& content) {
  return refusal(reading(InputFile(name, content)), IdealNetwork(4));
}

using Cases = std::initializer_list<std::tuple<std::string, std::string>>;
auto cases(Cases all) { return Catch::Generators::table<std::string, std::string>(all); }

}  // namespace

TEST_CASE("inline flows start on time, at any size and to any host") {
  const WorkloadRun run(R"({kind: flows, start: 1us, flows: [
      {src: 7, dst: 2, size: 13e9, start: 5us, class: 1},
      {src: 7, dst: 7, size: 4294967297},
      {src: 2, dst: 9, size: 0}]})",
                        IdealNetwork({2, 7, 9}, {}));
  CHECK(sent_in(run) == Sent{{7, 2, 13'000'000'000, 6 * kMicrosecond},
                             {7, 7, 4'294'967'297, kMicrosecond},
                             {2, 9, 0, kMicrosecond}});
  CHECK(run.network.connections()[0].traffic_class == 1);
  CHECK(run.network.connections()[0].flow_bytes == 13'000'000'000);
  CHECK_FALSE(run.network.connections()[1].traffic_class);
}

TEST_CASE("a flow workload that cannot run is refused with its cause") {
  const auto [keys, cause] = GENERATE(cases({
      {"flows, flows: [{src: 0, dst: 2, size: 1}]", "test.yaml:1: flows.0.dst: there is no host 2"},
      {"flows, flows: [{src: 0, dst: 1, size: 1, start: 5}]", "needs a unit"},
      {"flows, flows: []", "has no flows"},
      {"flows", "either 'flows' or 'path'"},
      {"flows, path: /no/such.csv", "there is no file"},
      {"permutation, size: 1, hosts: [0]", "at least two hosts"},
      {"permutation, size: 1e18", "limit"},
      {"incast, size: 1, senders: 3", "3 is not from 1 to 2"},
      {"incast, size: 1, senders: [0, 1]", "host 0 is the receiver"},
      {"incast, size: 1, senders: many", "expected a count"},
      {"poisson, load: 1, sizes: 1B, duration: 1s", "the limit is 20000000"},
      {"poisson, load: 0.1, sizes: 1GB, duration: 1ns", "no flow arrived"},
      {"poisson, load: 0.1, sizes: 0, duration: 1ms", "at least one byte"},
      {"poisson, load: 0.1, sizes: [[0, 0], [9, 90]], duration: 1ms", "ends at 90"},
      {"poisson, load: 0.1, sizes: [[9, 0], [5, 100]], duration: 1ms", "never fall"},
  }));
  CHECK_THAT(refusal("{kind: " + keys + "}", IdealNetwork({0, 1, 3}, {})), Mentions(cause));
}

TEST_CASE("a CSV file means the same however it was saved") {
  const std::string content = GENERATE(
      "src,dst,size,start\n0,1,2000,1500ns\n3,2,1MB,0\n",
      "\xEF\xBB\xBFSrc, Dst, SIZE, Start\r\n0, 1, 2 KB, 1.5 us\r\n\r\n3, 2, 1E+06,\r\n,,,\r\n",
      "sep=;\nMy flows, 5\" rack;;;\nstart;size;dst;src\n1.5us;2000;1;0\n;1MB;2;3",
      "\"src\",\"dst\",\"size\",\"start\",\"note\"\n\"0\",\"1\",\"2000\",\"1.5us\",\"a, \"\"b\"\"\n"
      "0,1,5,0\"\n3,2,1MB,0us,a 5\" disk\n",
      "\tsrc\tdst\tSize (KB)\tstart_us\n\t0\t1\t2\t1.5\n# off\n7\t3\t2\t1MB\t0\n",
      "# source,destination,bytes,start time (ns)\n0.0,1.0,2000.0,1500\n3,2,1e6,0\n");
  CAPTURE(content);
  CHECK(sent_in(run_file("f.CSV", content)) == Sent{{0, 1, 2000, 1'500'000}, {3, 2, 1'000'000, 0}});
}

TEST_CASE("a faulty CSV file is refused with its line") {
  const auto [content, cause] = GENERATE(cases({
      {"", "is empty"},
      {"0,1,2000,0\n", "f.csv:1: no header"},
      {"src,dst,size,start\n", "no flows"},
      {"src,dst,size,start\n0,1,5,0\n\n0,4,5,0\n", "f.csv:4: dst: there is no host 4"},
      {"src,dst,size,start\n0,1,5,10\n", "f.csv:2: start: '10' needs a unit"},
      {"src,dst,size,start\n0,1,,0\n", "size: is empty"},
      {"src,dst,size\n0,1,2,000\n", "has 4 cells"},
      {"src;dst;size;start\n0;1;5;1,5us\n", "has a comma"},
      {"src;dst;size;start\n0;1;2.000;0\n", "decimals or thousands"},
      {"src,dst,size,strat\n0,1,5,1us\n", "no column is named start"},
      {"src,dst,size\n0,1,5\n#N/A,1,5\n", "f.csv:3: src: '#N/A'"},
      {"src,dst,size,bytes\n0,1,5,5\n", "twice"},
      {"src,dst,size,start\n0,1,5,\"0\n", "never closed"},
  }));
  CHECK_THAT(refusal_of("f.csv", content), Mentions(cause));
}

TEST_CASE("an HPCC flow file is read up to its announced count") {
  const WorkloadRun run =
      run_file("f.txt",
               "2\r\n2 1 3 100 5000000000 2.001\r\n3 0\n5 200 7 2.000000001\n1 0 3 100 1 2\n"
               "src dst and so on\n");
  CHECK(sent_in(run) ==
        Sent{{2, 1, 5'000'000'000, 2001 * kMillisecond}, {3, 0, 7, (2 * kSecond) + kNanosecond}});
  CHECK(run.network.connections()[1].traffic_class == 5);
  CHECK_THAT(run.warnings(), Mentions("f.txt:5: the file announces 2 flows, so 2 lines"));

  CHECK_THAT(refusal_of("f.txt", "2\n2 1 3 100 5 2\n"), Mentions("flow 2 of the 2 announced"));
  CHECK_THAT(refusal_of("f.txt", "1\n2 1 8 100 5 2\n"), Mentions("class 8"));
  CHECK_THAT(refusal_of("f.txt", "1\n2 1 3 100 5 2m\n"), Mentions("not a plain number"));
}

TEST_CASE("an htsim matrix is read as its author meant it") {
  const WorkloadRun run = run_file("m.cm", R"(# a comment
Nodes 4
Connections 2
Failures 1
2->3 size 2e6  start 10.9 prio 4
failure switch_type AGG switch_id 5 link_id 1
0->1 id 7 start 0.5 size 3000000000
)");
  CHECK(sent_in(run) == Sent{{2, 3, 2'000'000, 10'900'000}, {0, 1, 3'000'000'000, 500'000}});
  CHECK_THAT(run.warnings(), Mentions("m.cm:5: 'prio' is ignored"));
  const FailedLink failure = run.workload->failed_links().at(0);
  CHECK(failure.tier == FailedLink::Tier::aggregation);
  CHECK(failure.switch_id == 5);
  CHECK(failure.link_id == 1);
  CHECK(failure.where.line == 6);
}

TEST_CASE("htsim triggers start flows at once on their own host, and a signal later on others") {
  // The first two flows are delivered at 2 and 6 us, and acknowledged 1 us later.
  const auto [kind, event, first_ns, second_ns] = GENERATE(
      table<std::string, std::string, Time, Time>({{"oneshot", "send", 3000, 3500},
                                                   {"oneshot", "recv", 2500, 2500},
                                                   {"multishot", "send", 3000, 7500},
                                                   {"barrier count 2", "send", 7500, 7500},
                                                   {"barrier count 2", "recv", 6500, 6000}}));
  const Sent sent = sent_in(run_file("m.cm", fmt::format(R"(trigger id 9 {0}
0->1 start 0 size 1000 {1}_done_trigger 9
2->3 start 0 size 5000 {1}_done_trigger 9
0->2 id 1 trigger 9 size 1
3->2 id 2 trigger 9 size 1
)",
                                                         kind, event)));
  CHECK(std::get<3>(sent.at(2)) == first_ns * kNanosecond);
  CHECK(std::get<3>(sent.at(3)) == second_ns * kNanosecond);
}

TEST_CASE("htsim messages share a connection, in order, each with its own triggers") {
  const WorkloadRun run = run_file("m.tm", R"(0->1 id 1 msg start 2 size 1000
0->1 id 1 msg 2 start 0 size 2000 recv_done_trigger 1
1->2 trigger 1 size 1000 send_done_trigger 2
0->1 id 1 msg trigger 2 size 3
trigger id 1 oneshot
trigger id 2 oneshot
)");
  CHECK(sent_in(run) == Sent{{0, 1, 1000, 2'000'000},
                             {0, 1, 2000, 2'000'000},
                             {0, 1, 3, 9'500'000},
                             {1, 2, 1000, 6'000'000}});
  REQUIRE(run.network.connections().size() == 2);
  CHECK_FALSE(run.network.connections()[0].flow_bytes);
}

TEST_CASE("flows in a cycle of triggers say what they wait for") {
  const WorkloadRun run =
      run_file("m.cm", "0->1 trigger 4 size 1 send_done_trigger 4\ntrigger id 4 oneshot\n");
  CHECK(run.network.waiting().at(0) == "its flow to host1, for trigger 4 (0 of 1 activations)");
}

TEST_CASE("a faulty htsim matrix is refused with its line") {
  const auto [content, cause] = GENERATE(cases({
      {"Nodes 4\n", "has no flows"},
      {"Connections 2\n0->1 start 0 size 1\n",
       "m.cm:1: announces 2 connections, but the file holds 1"},
      {"0->1 start 0 size 1\n0->9 start 0 size 1\n", "m.cm:2: there is no host 9"},
      {"0->1 start 0 size 1\n0 1 start 0 size 1\n", "m.cm:2: expected SRC->DST"},
      {"0->1 start 0 sise 1\n", "did you mean 'size'"},
      {"0->1 start 0\n", "'size' is missing"},
      {"0->1 size 1\n", "either 'start' or 'trigger'"},
      {"0->1 trigger 3 size 1\n", "no line 'trigger id 3"},
      {"0->1 trigger 3 size 1\ntrigger id 3 oneshot\n", "would never start"},
      {"0->1 start 0 size 1\ntrigger id 3 barrier\n", "barrier count N"},
      {"0->1 id 1 start 0 size 1\n0->1 id 1 start 0 size 1\n", "id 1 is taken"},
      {"0->1 id 1 msg start 0 size 1\n0->2 id 1 msg start 0 size 1\n", "is the connection 0->1"},
  }));
  CHECK_THAT(refusal_of("m.cm", content), Mentions(cause));
}

TEST_CASE("a permutation is a derangement that follows the seed") {
  const auto draw = [](HostId hosts, std::uint64_t seed) {
    return sent_in({"{kind: permutation, size: 1KB}", IdealNetwork(hosts, {.seed = seed})});
  };
  for (HostId hosts = 2; hosts < 20; ++hosts) {
    std::set<HostId> receivers;
    for (const auto& [src, dst, size, start] : draw(hosts, hosts)) {
      if (src != dst) receivers.insert(dst);
    }
    CHECK(receivers.size() == hosts);
  }
  CHECK(draw(16, 1) == draw(16, 1));
  CHECK(draw(16, 1) != draw(16, 2));
}

TEST_CASE("an incast's senders are a count, a list or all other hosts") {
  const auto incast = [](const std::string& keys) {
    return sent_in({"{kind: incast, size: 5, " + keys + "}", IdealNetwork(4)});
  };
  CHECK(incast("dst: 1, senders: 2") == Sent{{0, 1, 5, 0}, {2, 1, 5, 0}});
  CHECK(incast("senders: [3, 1]") == Sent{{3, 0, 5, 0}, {1, 0, 5, 0}});
  CHECK(incast("hosts: [2, 0, 3]") == Sent{{0, 2, 5, 0}, {3, 2, 5, 0}});
}

TEST_CASE("a spreadsheet's error in a distribution is not taken for a comment or a header") {
  const InputFile file("cdf.csv", GENERATE("#REF!,0\n5,50\n9,100\n", "0,0\n#N/A,50\n9,100\n"));
  CHECK_THAT(refusal("{kind: poisson, load: 0.5, duration: 1us, sizes: " + file.path() + "}",
                     IdealNetwork(2)),
             Mentions("is not a number"));
}

TEST_CASE("Poisson flows offer the load, with sizes from the distribution") {
  const auto poisson = [](const std::string& sizes) {
    return sent_in(
        {"{kind: poisson, load: 0.5, duration: 10ms, sizes: " + sizes + "}", IdealNetwork(4)});
  };
  // The mean is 0.5 x 500 + 0.5 x 3500 = 2000 B, so 10,000 flows are due, give or take 100.
  const Sent sent = poisson("[[0, 0], [1KB, 50], [6000, 100]]");
  Bytes bytes = 0;
  int small = 0;
  int to_self = 0;
  for (const auto& [src, dst, size, start] : sent) {
    bytes += size;
    small += size <= 500 ? 1 : 0;
    to_self += src == dst ? 1 : 0;
  }
  CHECK(sent.size() == Approx(10'000).margin(400));
  CHECK(bytes == Approx(20e6).epsilon(0.06));
  CHECK(small == Approx(2500).margin(200));
  CHECK(to_self == 0);
  CHECK(std::ranges::is_sorted(sent, {}, [](const auto& flow) { return std::get<3>(flow); }));
  CHECK(std::get<3>(sent.back()) < 10 * kMillisecond);

  for (const char* content :
       {"0 0\n1000 50\n6000 100\n", "bytes,share\r\n0,0\r\n1e3, 0.5\r\n6000,1"}) {
    CHECK((poisson(InputFile("cdf.txt", content).path()) == sent));
  }
  CHECK(std::ranges::all_of(poisson("1MB"),
                            [](const auto& flow) { return std::get<2>(flow) == 1'000'000; }));
}

}  // namespace netweave::test
