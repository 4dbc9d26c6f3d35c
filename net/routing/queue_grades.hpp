#pragma once

#include <vector>

#include "net/routing/flow_hash.hpp"

namespace netweave {

// What adaptive routing knows of a switch's ports. Real switches have no instant, exact view: they
// grade each queue against a few thresholds, and refresh the grades now and then.
class QueueGrades {
 public:
  struct Scale {
    // Declares `refresh` and `grades`, after `own`.
    static std::vector<Parameter> with_keys(std::vector<Parameter> own);
    explicit Scale(const Settings& settings);

    Time refresh;
    std::vector<double> packets;  // the thresholds, ascending
  };

  QueueGrades(const Scale& scale, const SwitchView& view);

  // One of the candidates with the best grade, at random.
  PortId best(std::span<const PortId> candidates, Time now);
  // As of the last refresh: the highest threshold that the queue had reached, in bytes.
  Bytes level(PortId port, Time now) {
    if (now >= next_refresh_) refresh(now);
    return levels_[port];
  }

 private:
  void refresh(Time now);

  std::span<const Port> ports_;
  Time period_;
  Time next_refresh_ = 0;
  std::vector<Bytes> thresholds_;
  std::vector<Bytes> levels_;
  Random random_;
};

}  // namespace netweave
