#include "net/circuits/port_assignment.hpp"

#include <algorithm>
#include <map>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/quantity.hpp"

namespace netweave {
namespace {

using CircuitEnds = std::pair<PlacedCircuit::End, PlacedCircuit::End>;

// The ports of one setting.
class PortTaker {
 public:
  explicit PortTaker(const CircuitSite& site)
      : site_(site), is_taken_(site.blocks, std::vector<bool>(site.ports)) {}

  // `before` is sorted, and so is the result.
  std::vector<CircuitEnds> take_all(const CircuitSetting& setting,
                                    std::span<const CircuitEnds> before) && {
    std::map<std::pair<std::uint32_t, std::uint32_t>, int> wanted;
    for (const Circuit& circuit : setting.circuits) {
      check(circuit);
      const auto [one, other, port] = circuit;
      if (!site_.cube.empty()) {
        take({{one, (2 * port) + 1}, {other, 2 * port}});
      } else if (port != kNoId) {
        take({{std::min(one, other), port}, {std::max(one, other), port}});
      } else {
        ++wanted[std::minmax(one, other)];
      }
    }
    for (const auto& [one, other] : before) {
      const auto pair = wanted.find({one.block, other.block});
      if (pair == wanted.end() || pair->second == 0 || is_taken_[one.block][one.port] ||
          is_taken_[other.block][other.port])
        continue;
      take({one, other});
      --pair->second;
    }
    for (const auto& [pair, count] : wanted) {
      for (int each = 0; each < count; ++each) take({free_at(pair.first), free_at(pair.second)});
    }
    std::ranges::sort(taken_);
    return std::move(taken_);
  }

 private:
  void check(const Circuit& circuit) const {
    if (std::max(circuit.one, circuit.other) >= site_.blocks)
      throw ValueError(fmt::format("names a block beyond the {} that there are", site_.blocks));
    if (!site_.cube.empty()) {
      if (circuit.port >= site_.cube.size()) throw ValueError("gives a circuit no dimension");
    } else if (circuit.one == circuit.other) {
      throw ValueError(fmt::format("joins block {} to itself", circuit.one));
    } else if (circuit.port != kNoId && circuit.port >= site_.ports) {
      throw ValueError(fmt::format("names a port beyond the {} of a block", site_.ports));
    }
  }

  [[nodiscard]] PlacedCircuit::End free_at(std::uint32_t block) const {
    const auto port = std::find(is_taken_[block].begin(), is_taken_[block].end(), false);
    if (port == is_taken_[block].end()) {
      throw ValueError(
          fmt::format("gives block {} more circuits than its {} ports", block, site_.ports));
    }
    return {block, static_cast<std::uint32_t>(port - is_taken_[block].begin())};
  }

  void take(const CircuitEnds& ends) {
    for (const auto [block, port] : {ends.first, ends.second}) {
      if (is_taken_[block][port])
        throw ValueError(fmt::format("uses port {} of block {} twice", port, block));
      is_taken_[block][port] = true;
    }
    taken_.push_back(ends);
  }

  const CircuitSite& site_;
  std::vector<std::vector<bool>> is_taken_;
  std::vector<CircuitEnds> taken_;
};

void check_times(const CircuitSchedule& schedule) {
  constexpr Time kLatest = 1'000'000 * kSecond;
  constexpr Time kLongestPeriod = 1000 * kSecond;
  const std::vector<CircuitSetting>& settings = schedule.settings;
  if (settings.empty() || settings.front().at != 0) throw ValueError("has no setting at time 0");
  if (std::ranges::adjacent_find(settings, std::greater_equal{}, &CircuitSetting::at) !=
      settings.end())
    throw ValueError("has settings whose times do not ascend");
  if (settings.back().at > kLatest || schedule.period > kLongestPeriod)
    throw ValueError("has a setting too late, or too long a period");
  if (schedule.period != 0 && schedule.period <= settings.back().at)
    throw ValueError("has a period that ends before its last setting");
}

// A circuit that ends one period and begins the next stays lit.
void join_across_periods(std::vector<CircuitCable::Span>& spans, Time period, Time dark) {
  if (spans.front().set != 0) {
    spans.back().until = std::min(spans.back().until, period);
  } else if (spans.back().until != kForever) {
    spans.front().lit = dark;
  } else if (spans.size() > 1) {
    spans.back().until = period + spans.front().until;
    spans.erase(spans.begin());
  }
}

}  // namespace

std::vector<PlacedCircuit> assign_ports(const Settings& circuits, const CircuitSite& site,
                                        const CircuitSchedule& schedule) try {
  check_times(schedule);
  std::map<CircuitEnds, std::vector<CircuitCable::Span>> spans_of;
  std::vector<CircuitEnds> before;
  for (const CircuitSetting& setting : schedule.settings) {
    std::vector<CircuitEnds> now = PortTaker(site).take_all(setting, before);
    for (const CircuitEnds& ends : before) {
      if (!std::ranges::binary_search(now, ends)) spans_of[ends].back().until = setting.at;
    }
    for (const CircuitEnds& ends : now) {
      if (!std::ranges::binary_search(before, ends))
        spans_of[ends].push_back({setting.at, setting.at == 0 ? 0 : setting.at + site.dark});
    }
    before = std::move(now);
  }
  std::vector<PlacedCircuit> placed;
  for (auto& [ends, spans] : spans_of) {
    if (schedule.period != 0) join_across_periods(spans, schedule.period, site.dark);
    placed.push_back({ends.first, ends.second, std::move(spans)});
  }
  return placed;
} catch (const ValueError& error) {
  circuits.fail("kind", fmt::format("'{}' {}", circuits.kind(), error.what()));
}

}  // namespace netweave
