#pragma once

#include <memory>
#include <utility>

#include "core/ids.hpp"
#include "core/number_log.hpp"
#include "core/results/link_counters.hpp"

namespace netweave {

// A sample of every link, in ascending order. It holds only those that are not zero, in a few bytes
// each, since the first MPI rank has to hold rows of the whole fabric.
class LinkSamples {
 public:
  void add(LinkId link, const LinkSample& sample) {
    if (!sample.is_busy()) return;
    numbers_->add(link - std::exchange(last_, link));
    for (const std::int64_t value :
         {sample.tx_bytes, sample.max_queue_bytes, sample.ecn_marks, sample.drops, sample.paused})
      numbers_->add(static_cast<std::uint64_t>(value));
  }
  [[nodiscard]] bool are_idle() const { return last_ == kNoId; }

  // Goes through the busy links. The samples must not change meanwhile.
  class Cursor {
   public:
    explicit Cursor(const LinkSamples& samples) : numbers_(*samples.numbers_) { next(); }

    // It is kNoId after the last.
    [[nodiscard]] LinkId link() const { return link_; }
    [[nodiscard]] const LinkSample& sample() const { return sample_; }
    void next() {
      if (numbers_.at_end()) {
        link_ = kNoId;
        return;
      }
      link_ += static_cast<LinkId>(take());
      sample_ = {take(), take(), take(), take(), take()};
    }
    // For any links, busy or not, in ascending order.
    LinkSample move_to(LinkId link) {
      while (link_ < link) next();
      return link_ == link ? sample_ : LinkSample();
    }

   private:
    std::int64_t take() { return static_cast<std::int64_t>(numbers_.take()); }

    NumberLog::Reader numbers_;
    LinkId link_ = kNoId;
    LinkSample sample_;
  };

  void for_each_busy(const auto& visit) const {
    for (Cursor each(*this); each.link() != kNoId; each.next()) visit(each.link(), each.sample());
  }

  // See core/ranks/packing.hpp.
  static void fields(auto& self, auto& archive) { archive(*self.numbers_, self.last_); }

 private:
  std::unique_ptr<NumberLog> numbers_ = std::make_unique<NumberLog>();
  LinkId last_ = kNoId;  // the difference to the first link wraps around
};

}  // namespace netweave
