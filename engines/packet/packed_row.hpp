#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "engines/packet/link_sampler.hpp"
#include "workloads/jobs/number_log.hpp"

namespace netweave {

// A SampleRow in about a quarter of the memory, which matters to the first of several MPI ranks.
class PackedRow {
 public:
  // Links must be added in ascending order.
  void add(LinkId link, const LinkSample& sample) {
    numbers_->add(link - std::exchange(last_, link));
    for (const std::int64_t value :
         {sample.tx_bytes, sample.max_queue_bytes, sample.ecn_marks, sample.drops, sample.paused})
      numbers_->add(static_cast<std::uint64_t>(value));
  }

  void for_each(const auto& visit) const {
    NumberLog::Reader numbers(*numbers_);
    const auto next = [&] { return static_cast<std::int64_t>(numbers.take()); };
    for (LinkId link = 0; !numbers.at_end();) {
      link += static_cast<LinkId>(next());
      visit(link, LinkSample{next(), next(), next(), next(), next()});
    }
  }

  void unpack_into(SampleRow& row) const {
    row.clear();
    for_each([&row](LinkId link, const LinkSample& sample) {
      row.links[row.busy.emplace_back(link)] = sample;
    });
  }

 private:
  std::unique_ptr<NumberLog> numbers_ = std::make_unique<NumberLog>();
  LinkId last_ = 0;
};

}  // namespace netweave
