#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "core/ids.hpp"

namespace netweave {

// Values for the ids that are in use at once, which are usually few and short-lived. The latest are
// within the object, where they cost no cache line of their own. Those that stay long enough to be
// in the way move to a tree. No id may be kNoId.
template <class Value, std::uint32_t Places>
class IdMap {
 public:
  IdMap() { ids_.fill(kNoId); }

  // Adds a default value where the id is new. The reference lasts until the next change.
  Value& operator[](std::uint32_t id) {
    if (const std::uint32_t place = place_of(id); place < Places) return values_[place];
    if (id >= least_older_) {
      if (const auto found = older_.find(id); found != older_.end()) return found->second;
    }
    return add(id, {});
  }

  // The id must be new.
  Value& add(std::uint32_t id, const Value& value) {
    std::uint32_t place = place_of(kNoId);
    if (place == Places) place = make_room();
    ids_[place] = id;
    return values_[place] = value;
  }

  // Removes the id, and throws if it is not there.
  Value take(std::uint32_t id) {
    const std::uint32_t place = place_of(id);
    if (place == Places) return take_older(id);
    ids_[place] = kNoId;
    return values_[place];
  }

  // In no particular order.
  [[nodiscard]] std::vector<std::uint32_t> ids() const {
    std::vector<std::uint32_t> ids;
    for (const std::uint32_t id : ids_) {
      if (id != kNoId) ids.push_back(id);
    }
    for (const auto& [id, value] : older_) ids.push_back(id);
    return ids;
  }

 private:
  // `Places` if it has none.
  [[nodiscard]] std::uint32_t place_of(std::uint32_t id) const {
    std::uint32_t place = 0;
    while (place < Places && ids_[place] != id) ++place;
    return place;
  }

  [[gnu::noinline]] std::uint32_t make_room() {
    evicted_ = (evicted_ + 1) % Places;
    older_.emplace(ids_[evicted_], values_[evicted_]);
    least_older_ = older_.begin()->first;
    return evicted_;
  }

  [[gnu::noinline]] Value take_older(std::uint32_t id) {
    const Value value = older_.at(id);
    older_.erase(id);
    least_older_ = older_.empty() ? kNoId : older_.begin()->first;
    return value;
  }

  std::array<std::uint32_t, Places> ids_ = {};
  std::uint32_t evicted_ = 0;  // the places take turns
  // Tasks that stay long are far ahead in their program, so this saves most searches of the tree.
  std::uint32_t least_older_ = kNoId;
  std::array<Value, Places> values_ = {};
  std::map<std::uint32_t, Value> older_;
};

}  // namespace netweave
