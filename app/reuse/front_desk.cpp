#include "app/reuse/front_desk.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace netweave {

class FrontDesk::Counter final : public Overseer {
 public:
  Counter(FrontDesk& desk, std::uint32_t group, const GroupCalls& calls)
      : desk_(desk), group_(group), calls_(calls) {}

  bool on_begin(const Recipe& recipe, std::size_t index, Rank rank, Time now) override {
    const bool holds = !calls_.is_needed && calls_.memories.at(&recipe).is_trusted();
    desk_.tell({now, group_, index, holds ? RankNews::Kind::held : RankNews::Kind::started, rank,
                &recipe});
    return holds;
  }

  void on_end(std::size_t index, Rank rank, Time now, Bytes sent) override {
    desk_.tell({now, group_, index, RankNews::Kind::ended, rank, nullptr, sent});
  }

 private:
  FrontDesk& desk_;
  std::uint32_t group_;
  const GroupCalls& calls_;
};

void FrontDesk::attend(std::uint32_t group, const GroupCalls& calls) {
  calls.communicator->set_overseer(
      *counters_.emplace_back(std::make_unique<Counter>(*this, group, calls)));
}

void FrontDesk::tell(const RankNews& news) {
  bell_.ring(news.time + delay_);
  const std::scoped_lock lock(mutex_);
  news_.push_back(news);
}

std::vector<RankNews> FrontDesk::take_news() {
  std::ranges::sort(news_, {}, [](const RankNews& news) {
    return std::tuple(news.time, news.group, news.index, news.kind, news.rank);
  });
  return std::exchange(news_, {});
}

}  // namespace netweave
