#include "sim/scenario/lost_keys.hpp"

#include <utility>

#include "core/format.hpp"
#include "core/place.hpp"
#include "core/resolve.hpp"
#include "core/text.hpp"

namespace netweave {
namespace {

using enum LostKey::Fate;

bool says_the_same(const Config& word, const Config& now) {
  if (now.is_map() && says_on(word)) return true;
  const Config* other = find_path(now, "kind");
  return other != nullptr && lower_case(other->text) == lower_case(word.text);
}

class Comparison {
 public:
  explicit Comparison(const std::string& culprit) : culprit_(culprit) {}

  void compare(const Config& before, const Config& after, const Parameter& place,
               const std::string& path) {
    if (before.is_list() && after.is_list() && before.children.size() <= after.children.size()) {
      compare_items(before, after, place, path);
    } else if (before.is_map() && (after.is_map() || model_named(&after, place) != nullptr)) {
      compare_keys(before, after, place, path);
    } else if (!before.is_scalar() || !says_the_same(before, after)) {
      lose(before, path, replaced, culprit_ + " replaces it");
    }
  }

  std::vector<LostKey> take() { return std::move(lost_); }

 private:
  void compare_items(const Config& before, const Config& after, const Parameter& place,
                     const std::string& path) {
    const bool was_within_new_list = std::exchange(
        is_within_new_list_, is_within_new_list_ || !before.where.has_source_of(after.where) ||
                                 before.where.line != after.where.line);
    for (std::size_t index = 0; index < before.children.size(); ++index) {
      compare(before.children[index], after.children[index], place_of_items(place),
              child_path(path, std::to_string(index)));
    }
    is_within_new_list_ = was_within_new_list;
  }

  void compare_keys(const Config& before, const Config& after, const Parameter& place,
                    const std::string& path) {
    for (const Config& child : before.children) {
      const Config* now = child.key == "kind" ? find_path(after, "kind") : after.find(child.key);
      if (now == nullptr) {
        lose_key(child, before, after, place, child_path(path, child.key));
      } else if (!child.is_scalar() || child.text != now->text) {
        compare(child, *now, place_of(after, place, child.key), child_path(path, child.key));
      }
    }
  }

  void lose_key(const Config& child, const Config& before, const Config& after,
                const Parameter& place, const std::string& path) {
    const Model* model = model_of(after, place);
    if (is_within_new_list_ || model == nullptr || model == model_of(before, place)) {
      lose(child, path, replaced, culprit_ + " removes it");
    } else if (place_of(after, place, child.key).name.empty()) {
      const Config* kind = before.find("kind");
      const bool came_with_kind = kind != nullptr && kind->where.has_source_of(child.where);
      lose(child, path, came_with_kind ? replaced : dropped,
           fmt::format("{} changes the kind to {}, which has no such key", culprit_, model->kind));
    } else {
      lose(child, path, reset,
           fmt::format("{} changes the kind to {}, which starts from its own defaults", culprit_,
                       model->kind));
    }
  }

  void lose(const Config& value, const std::string& path, LostKey::Fate fate,
            const std::string& cause) {
    if (value.is_map()) {
      for (const Config& child : value.children)
        lose(child, child_path(path, child.key), fate, cause);
      return;
    }
    if (value.where.is_users() && !value.is_null()) lost_.push_back({path, value, fate, cause});
    // An item may have been changed since its list was written.
    if (value.is_list() && value.where.author != Author::command_line)
      lose_flags(value, path, cause);
  }

  void lose_flags(const Config& value, const std::string& path, const std::string& cause) {
    if (value.is_scalar() && value.where.author == Author::command_line)
      lost_.push_back({path, value, replaced, cause});
    for (std::size_t index = 0; index < value.children.size(); ++index) {
      const Config& child = value.children[index];
      lose_flags(child, child_path(path, value.is_map() ? child.key : std::to_string(index)),
                 cause);
    }
  }

  const std::string& culprit_;
  bool is_within_new_list_ = false;
  std::vector<LostKey> lost_;
};

}  // namespace

std::vector<LostKey> lost_keys(const Config& before, const Config& after,
                               const std::string& culprit) {
  Comparison comparison(culprit);
  comparison.compare(before, after, place_holding("scenario"), "");
  return comparison.take();
}

}  // namespace netweave
