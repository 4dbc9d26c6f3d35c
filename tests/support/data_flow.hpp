#pragma once

#include <deque>
#include <map>
#include <tuple>
#include <vector>

#include "collectives/algorithm.hpp"

namespace netweave::test {

// Follows which ranks' contributions each range of each buffer holds, as steps end. A message takes
// what its sender holds at that moment, so one that leaves too early carries too little.
class DataFlow {
 public:
  // The algorithm "test_watched", with the parameter `inner`, reports to this object while it
  // lives.
  DataFlow();
  DataFlow(const DataFlow&) = delete;
  DataFlow& operator=(const DataFlow&) = delete;
  ~DataFlow();

  void begin(const PlanRequest& request, const Plan& plan);
  void follow(Rank rank, const Step& step);

  // What is wrong with the result; empty if nothing is.
  [[nodiscard]] std::string fault();

 private:
  using Ranks = std::uint64_t;
  // From each offset on, until the next.
  using Buffer = std::map<Bytes, Ranks>;
  struct Message {
    Step step;
    Ranks ranks;
  };

  Buffer& buffer(Rank rank, Rank origin, Rank target);
  std::deque<Message>& pipe(Rank writer, Rank reader, Peer peer);
  static Ranks read(Buffer& held, Extent range);
  static void write(Buffer& held, Extent range, Ranks ranks);
  Ranks receive(Rank rank, Peer peer, const Step& step);
  void add(Ranks& sum, Ranks more);
  void expect(Rank rank, Extent range, Ranks ranks, Rank origin = 0, Rank target = 0);
  void expect_pair(Rank origin, Rank target);

  const Plan* plan_ = nullptr;
  const PairSizes* sizes_ = nullptr;
  std::map<std::tuple<Rank, Rank, Rank>, Buffer> buffers_;
  std::map<std::tuple<Rank, Rank, Peer>, std::deque<Message>> pipes_;
  std::string fault_;
};

}  // namespace netweave::test
