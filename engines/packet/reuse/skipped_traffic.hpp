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
        sampled_(links_.size()),
        flows_(connections) {}

  // Adds `share` of each payload to its flow, and returns the sum of the added bytes.
  Bytes add(std::span<const Payload> payloads, Time now, double share = 1);
  void add(const Footprint& footprint, double share) { spread(footprint, share, links_); }
  // Adds the link bytes of a call in which some hosts got further than others. `share` is their
  // mean.
  void add(const Footprint& footprint, double share, const HostBytes& part, const HostBytes& whole);

  // Adds the skipped bytes to the samples, given how far each replay under way has got. Bytes that
  // exceed a link's capacity go into a later sample, at the latest the one after finish().
  void add_to_samples(std::span<const std::pair<const Footprint*, double>> under_way, Time now,
                      std::span<LinkSample> samples);
  void finish() { is_finished_ = true; }

  [[nodiscard]] Bytes on_link(LinkId link) const { return links_[link]; }
  [[nodiscard]] const OfFlow& of_flow(ConnectionId connection) const { return flows_[connection]; }

  ReuseTotals totals{.is_on = true};

 private:
  static void spread(const Footprint& footprint, double share, std::vector<Bytes>& links);

  const Topology& topology_;
  Time sampled_until_ = 0;
  bool is_finished_ = false;
  bool has_new_bytes_ = false;  // since the last add_to_samples()
  std::vector<Bytes> links_;
  std::vector<Bytes> sampled_;
  std::vector<OfFlow> flows_;
};

}  // namespace netweave
