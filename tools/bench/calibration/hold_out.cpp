#include "tools/bench/calibration/hold_out.hpp"

#include <algorithm>
#include <array>
#include <optional>

namespace netweave {
namespace {

// What speaks against a choice, the weightiest first.
using Harm = std::array<std::int64_t, 5>;

class HoldOutSplit {
 public:
  explicit HoldOutSplit(std::span<const LogKind> logs) : is_out(logs.size()), logs_(logs) {}

  // Leaves out the least harmful log, with its repeats if they are no more than `most`. Returns how
  // many that made.
  std::int64_t leave_out(std::int64_t most) {
    std::optional<Harm> least;
    std::vector<std::size_t> best;
    for (std::size_t each = 0; each < logs_.size(); ++each) {
      const std::vector<std::size_t> repeats = fitted_like(logs_[each]);
      if (repeats.empty() || repeats.back() != each) continue;
      for (const std::vector<std::size_t>& choice : {repeats, std::vector{each}}) {
        if (std::ssize(choice) > most) continue;
        const Harm harm = harm_of(logs_[each], std::ssize(choice));
        if (least && harm >= *least) continue;
        least = harm;
        best = choice;
      }
    }
    for (const std::size_t each : best) is_out[each] = true;
    return std::ssize(best);
  }

  std::vector<bool> is_out;

 private:
  [[nodiscard]] std::vector<std::size_t> fitted_like(const LogKind& kind) const {
    std::vector<std::size_t> found;
    for (std::size_t each = 0; each < logs_.size(); ++each) {
      if (!is_out[each] && logs_[each] == kind) found.push_back(each);
    }
    return found;
  }

  [[nodiscard]] Harm harm_of(const LogKind& kind, std::int64_t taken) const {
    const auto count = [&](bool out, auto matches) {
      std::int64_t sum = 0;
      for (std::size_t each = 0; each < logs_.size(); ++each)
        sum += is_out[each] == out && matches(logs_[each]) ? 1 : 0;
      return sum;
    };
    const auto loses = [&](auto matches) { return count(false, matches) == taken ? 1 : 0; };
    const auto same_op = [&](const LogKind& other) { return other.op == kind.op; };
    const auto same_size = [&](const LogKind& other) { return other.servers == kind.servers; };
    // One server tells nothing of the fabric, and several tell little of the inside of one.
    const auto same_side = [&](const LogKind& other) {
      return (other.servers == 1) == (kind.servers == 1);
    };
    const auto no_smaller = [&](const LogKind& other) { return other.servers >= kind.servers; };
    return {loses(same_side), loses(same_op), loses(same_size) + loses(no_smaller),
            std::ssize(fitted_like(kind)) > taken ? 1 : 0,
            count(true, same_op) + count(true, same_size)};
  }

  std::span<const LogKind> logs_;
};

}  // namespace

std::vector<bool> choose_left_out(std::span<const LogKind> logs) {
  HoldOutSplit split(logs);
  const std::int64_t all = std::ssize(logs);
  // Repeats that go together may take it past a third, but not past half.
  for (std::int64_t out = 0; out < (all + 1) / 3;) out += split.leave_out((all / 2) - out);
  return split.is_out;
}

}  // namespace netweave
