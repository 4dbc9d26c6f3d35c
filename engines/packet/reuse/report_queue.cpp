#include "engines/packet/reuse/report_queue.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace netweave {

class ReportQueue::Interceptor final : public CallInterceptor {
 public:
  Interceptor(ReportQueue& reports, std::uint32_t group, const GroupCalls& calls)
      : reports_(reports), group_(group), calls_(calls) {}

  bool on_begin(const Recipe& recipe, std::size_t index, Rank rank, Time now) override {
    const bool holds = !calls_.is_needed && calls_.histories.at(&recipe).is_replayable();
    reports_.push({now, group_, index, holds ? RankReport::Kind::held : RankReport::Kind::started,
                   rank, &recipe});
    return holds;
  }

  void on_end(std::size_t index, Rank rank, Time now, Bytes sent) override {
    reports_.push({now, group_, index, RankReport::Kind::ended, rank, nullptr, sent});
  }

 private:
  ReportQueue& reports_;
  std::uint32_t group_;
  const GroupCalls& calls_;
};

void ReportQueue::intercept(std::uint32_t group, const GroupCalls& calls) {
  calls.communicator->set_interceptor(
      *interceptors_.emplace_back(std::make_unique<Interceptor>(*this, group, calls)));
}

void ReportQueue::push(const RankReport& report) {
  stop_request_.stop_at(report.time + delay_);
  const std::scoped_lock lock(mutex_);
  reports_.push_back(report);
}

std::vector<RankReport> ReportQueue::take() {
  std::ranges::sort(reports_, {}, [](const RankReport& report) {
    return std::tuple(report.time, report.group, report.index, report.kind, report.rank);
  });
  return std::exchange(reports_, {});
}

}  // namespace netweave
