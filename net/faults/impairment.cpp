#include "net/faults/impairment.hpp"

#include <algorithm>

namespace netweave {
namespace {

bool begins_later(const LinkFault& one, const LinkFault& other) {
  return one.period.from > other.period.from;
}

}  // namespace

void Impairment::add(const LinkFault& fault) {
  coming_.push_back(fault);
  std::ranges::push_heap(coming_, begins_later);
}

void Impairment::focus(Time start, Time end) {
  for (; !coming_.empty() && coming_.front().period.from <= end; coming_.pop_back()) {
    std::ranges::pop_heap(coming_, begins_later);
    current_.push_back(coming_.back());
  }
  std::erase_if(current_, [start](const LinkFault& fault) { return fault.period.until <= start; });
}

Rate Impairment::rate_at(Time start, Rate healthy) {
  focus(start, start);
  for (const LinkFault& fault : current_) {
    if (fault.effect == LinkFault::Effect::degrade && fault.period.contains(start)) {
      healthy = std::min(healthy, fault.rate);
    }
  }
  return healthy;
}

bool Impairment::is_down_between(Time start, Time arrival) {
  focus(start, arrival);
  return std::ranges::any_of(current_, [arrival](const LinkFault& fault) {
    return fault.effect == LinkFault::Effect::down && fault.period.from <= arrival;
  });
}

bool Impairment::corrupts(Time start, Bytes bytes) {
  focus(start, start);
  return std::ranges::any_of(current_, [&](const LinkFault& fault) {
    if (!fault.period.contains(start)) return false;
    if (fault.effect == LinkFault::Effect::loss) return random_.chance(fault.probability);
    return fault.effect == LinkFault::Effect::bit_errors &&
           random_.chance(
               -std::expm1(8 * static_cast<double>(bytes) * std::log1p(-fault.probability)));
  });
}

}  // namespace netweave
