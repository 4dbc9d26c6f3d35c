#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "core/random.hpp"
#include "net/link_counters.hpp"

namespace netweave {

struct Period {
  Time from = 0;
  Time until = kForever;

  [[nodiscard]] bool contains(Time time) const { return from <= time && time < until; }
};

// One thing wrong with one direction of a link.
struct LinkFault {
  enum class Effect : std::uint8_t { loss, down, degrade };

  LinkId link = 0;
  Effect effect = Effect::loss;
  Period period = {};
  double probability = 0;
  Rate rate = 0;
};

// All the faults of one link. They are known in advance, so the sender settles a packet's fate
// when it starts to send it.
class Impairment {
 public:
  explicit Impairment(Random random) : random_(random) {}
  void add(const LinkFault& fault) { faults_.push_back(fault); }

  [[nodiscard]] Rate rate_at(Time time, Rate healthy) const {
    for (const LinkFault& fault : faults_) {
      if (fault.effect == LinkFault::Effect::degrade && fault.period.contains(time)) {
        healthy = std::min(healthy, fault.rate);
      }
    }
    return healthy;
  }

  [[nodiscard]] bool is_down_between(Time start, Time arrival) const {
    return std::ranges::any_of(faults_, [&](const LinkFault& fault) {
      return fault.effect == LinkFault::Effect::down && fault.period.from <= arrival &&
             start < fault.period.until;
    });
  }

  bool corrupts(Time start) {
    return std::ranges::any_of(faults_, [&](const LinkFault& fault) {
      return fault.effect == LinkFault::Effect::loss && fault.period.contains(start) &&
             random_.chance(fault.probability);
    });
  }

 private:
  std::vector<LinkFault> faults_;
  Random random_;
};

}  // namespace netweave
