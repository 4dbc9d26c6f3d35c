#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/random.hpp"
#include "core/settings.hpp"
#include "transport/facts.hpp"

namespace netweave {

using Entropy = std::uint16_t;

struct PathFeedback {
  enum class Outcome : std::uint8_t { good, marked, trimmed, lost, timed_out, probe_answered };

  Time now = 0;
  Entropy entropy = 0;
  Outcome outcome = Outcome::good;
  Time rtt = kNever;
  Time target_rtt = kNever;  // the congestion control's, if it has one
};

// Gives one connection's packets the entropy that switches hash to pick a path.
class PathSelector {
 public:
  virtual ~PathSelector() = default;

  // Called first, with the host that the selector runs on and may record its outputs at.
  virtual void on_open(HostId /*host*/) {}
  virtual Entropy next(Time now) = 0;
  virtual void on_feedback(const PathFeedback& /*feedback*/) {}
  // With PathScheme::probes, asked after each packet: a path to test with an empty packet.
  virtual std::optional<Entropy> path_to_probe(Time /*now*/) { return std::nullopt; }
};

struct PathScheme {
  // As CongestionScheme::create. The stream is the connection's own.
  std::function<std::unique_ptr<PathSelector>(Random)> create;
  // Whether packets of one connection are under way on several paths as a rule.
  bool sprays = false;
  // Whether it ever leaves its first path.
  bool moves = false;
  bool probes = false;
  // Splits each message over this many connections, each with its own sequence and control.
  int queue_pairs = 1;
};

using PathMaker = PathScheme (*)(const Settings&, const TransportFacts&);

template <class Selector, class Parameters>
auto selector_factory(Parameters parameters) {
  return [parameters](Random random) { return std::make_unique<Selector>(parameters, random); };
}

}  // namespace netweave
