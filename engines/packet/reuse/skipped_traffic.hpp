#pragma once

#include <span>
#include <vector>

#include "core/results/run_records.hpp"
#include "engines/packet/reuse/host_bytes.hpp"

namespace netweave {

// The bytes that replayed calls would have sent, which the results add to those of packets.
class SkippedTraffic {
 public:
  struct OfFlow {
    Bytes bytes = 0;
    Time last = kNever;
  };

  SkippedTraffic(const Topology& topology, std::size_t connections)
      : topology_(topology),
        links_(topology.links().size()),
        shown_(links_.size()),
        flows_(connections) {}

  // Returns the user data.
  Bytes add(std::span<const Payload> payloads, Time now, double share = 1);
  void add(const Footprint& footprint, double share) { spread(footprint, share, links_); }
  // For a call in which some hosts have got further than others; `share` is the mean.
  void add(const Footprint& footprint, double share, const HostBytes& part, const HostBytes& whole);

  // Brings telemetry up to date, given how far each replay under way has got. What a link had no
  // time for is shown later, at the latest after finish().
  void show(std::span<const std::pair<const Footprint*, double>> under_way, Time now,
            std::span<LinkSample> samples);
  void finish() { is_finished_ = true; }

  [[nodiscard]] Bytes on_link(LinkId link) const { return links_[link]; }
  [[nodiscard]] const OfFlow& of_flow(ConnectionId connection) const { return flows_[connection]; }

  ReuseTotals totals{.is_on = true};

 private:
  static void spread(const Footprint& footprint, double share, std::vector<Bytes>& links);

  const Topology& topology_;
  Time shown_until_ = 0;
  bool is_finished_ = false;
  bool has_news_ = false;  // since the last show()
  std::vector<Bytes> links_;
  std::vector<Bytes> shown_;
  std::vector<OfFlow> flows_;
};

}  // namespace netweave
