#pragma once

#include "transport/cc/congestion_control.hpp"

namespace netweave {

// How the two DCQCN variants hear of congestion.
struct NotificationSources {
  bool acks = false;
  bool losses = false;

  // Declares `notify`, `cnp_interval`, `cnp_delay` and `cut_on_loss`, after `own`.
  static std::vector<Parameter> with_keys(std::string_view default_interval,
                                          std::vector<Parameter> own);
  // Also asks the receiver for CNPs, where they are wanted.
  static NotificationSources read(const Settings& settings, CongestionScheme& scheme);
};

}  // namespace netweave
