#pragma once

#include <span>
#include <vector>

#include "app/results.hpp"
#include "app/reuse/footprint.hpp"
#include "collectives/catch_up.hpp"

namespace netweave {

// The bytes that replayed calls would have sent, which the results add to those of packets.
class SkippedTraffic {
 public:
  struct OfFlow {
    Bytes bytes = 0;
    Time last = kNever;
  };

  SkippedTraffic(std::size_t links, std::size_t connections)
      : links_(links), shown_(links), flows_(connections) {}

  // Returns the user data.
  Bytes add(std::span<const Payload> payloads, Time now, double share = 1);
  void add(const Footprint& footprint, double share) { spread(footprint, share, links_); }

  // Brings telemetry up to date, given how far each replay under way has got.
  void show(std::span<const std::pair<const Footprint*, double>> under_way,
            std::span<LinkSample> samples);

  [[nodiscard]] Bytes on_link(LinkId link) const { return links_[link]; }
  [[nodiscard]] const OfFlow& of_flow(ConnectionId connection) const { return flows_[connection]; }

  ReuseTotals totals{.is_on = true};

 private:
  static void spread(const Footprint& footprint, double share, std::vector<Bytes>& links);

  std::vector<Bytes> links_;
  std::vector<Bytes> shown_;
  std::vector<OfFlow> flows_;
};

}  // namespace netweave
