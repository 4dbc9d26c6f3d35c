#pragma once

#include <algorithm>
#include <vector>

#include "net/switch/plan.hpp"

namespace netweave {

// Accounts for one switch's buffer. A lossless class is charged to the port that it came in at:
// first its reserve, then the shared pool up to the threshold, then its headroom. A lossy class is
// charged to the shared pool, by the egress queue.
class SharedBuffer {
 public:
  enum class Verdict : std::uint8_t { admit, admit_and_pause, overflow };

  explicit SharedBuffer(const SwitchPlan& plan)
      : budgets_(plan.ports.data()), port_count_(plan.ports.size()), free_(plan.shared) {}

  [[nodiscard]] const PortBudget& budget(PortId port) const { return budgets_[port]; }
  [[nodiscard]] double peak_xoff_use(PortId port) const {
    return peak_use_.empty() ? 0 : peak_use_[port];
  }

  bool admit_lossy(PortId to, unsigned traffic_class, Bytes queued, Bytes size) {
    const PortBudget& port = budgets_[to];
    const bool is_over = queued + size > port.threshold(port.lossy_alpha, traffic_class, free_);
    if (size > free_ || (is_over && queued > 0)) return false;
    free_ -= size;
    return true;
  }
  void release_lossy(Bytes size) { free_ += size; }

  Verdict admit_lossless(PortId from, unsigned traffic_class, Bytes size) {
    const PortBudget& port = budgets_[from];
    Ingress& ingress = at(from, traffic_class);
    const Bytes threshold = port.threshold(port.lossless_alpha, traffic_class, free_);
    const Bytes shared = shared_part(port, ingress.held + size);
    const Bytes growth = shared - shared_part(port, ingress.held);
    if (shared <= threshold && growth <= free_) {
      ingress.held += size;
      free_ -= growth;
      if (static_cast<double>(shared) > peak_use_[from] * static_cast<double>(threshold)) {
        peak_use_[from] = static_cast<double>(shared) / static_cast<double>(threshold);
      }
      return Verdict::admit;
    }
    peak_use_[from] = 1;
    if (ingress.in_headroom + size > port.headroom) return Verdict::overflow;
    ingress.in_headroom += size;
    return Verdict::admit_and_pause;
  }

  void release_lossless(PortId from, unsigned traffic_class, Bytes size) {
    const PortBudget& port = budgets_[from];
    Ingress& ingress = at(from, traffic_class);
    const Bytes from_headroom = std::min(size, ingress.in_headroom);
    ingress.in_headroom -= from_headroom;
    free_ += shared_part(port, ingress.held);
    ingress.held -= size - from_headroom;
    free_ -= shared_part(port, ingress.held);
  }

  [[nodiscard]] bool holds_any(PortId from, unsigned traffic_class) {
    const Ingress& ingress = at(from, traffic_class);
    return ingress.held + ingress.in_headroom > 0;
  }

  [[nodiscard]] bool may_resume(PortId from, unsigned traffic_class) {
    const PortBudget& port = budgets_[from];
    const Ingress& ingress = at(from, traffic_class);
    const Bytes shared = shared_part(port, ingress.held);
    return ingress.in_headroom == 0 &&
           (shared == 0 ||
            shared + port.xon_offset <= port.threshold(port.lossless_alpha, traffic_class, free_));
  }

 private:
  struct Ingress {
    Bytes held = 0;  // in the reserve and the shared pool
    Bytes in_headroom = 0;
  };

  static Bytes shared_part(const PortBudget& port, Bytes held) {
    return std::max<Bytes>(0, held - port.reserve);
  }

  Ingress& at(PortId port, unsigned traffic_class) {
    if (ingress_.empty()) [[unlikely]] {
      ingress_.resize(port_count_ * kTrafficClasses);
      peak_use_.resize(port_count_);
    }
    return ingress_[(traffic_class * port_count_) + port];
  }

  const PortBudget* budgets_;
  std::size_t port_count_;
  Bytes free_;
  std::vector<Ingress> ingress_;  // made when a lossless packet first has to wait
  std::vector<double> peak_use_;
};

}  // namespace netweave
