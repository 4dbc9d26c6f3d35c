#pragma once

#include <algorithm>
#include <vector>

#include "net/switch/usual_queueing.hpp"

namespace netweave {

// Accounts for one switch's buffer. A lossless class is charged to the port that it came in at:
// first its reserve, then the shared pool up to the threshold, then its headroom. A lossy class is
// charged to the shared pool, by the egress queue.
class SharedBuffer {
 public:
  enum class Verdict : std::uint8_t { admit, admit_and_pause, overflow };

  explicit SharedBuffer(const SwitchPlan& plan)
      : budgets_(plan.ports.data()),
        port_count_(plan.ports.size()),
        size_(plan.shared),
        free_(plan.shared) {}

  // The plan may differ from the first one only in its thresholds.
  void follow(const SwitchPlan& plan) {
    budgets_ = plan.ports.data();
    if (PlannedAdmission* usual = admission_.usual()) usual->budgets = budgets_;
  }
  // To be followed by follow().
  void set_admission(std::unique_ptr<Admission> admission) { admission_.set(std::move(admission)); }
  [[nodiscard]] bool has_usual_admission() const { return admission_.usual() != nullptr; }
  [[nodiscard]] Admission* admission() const { return admission_.get(); }

  [[nodiscard]] const PortBudget& budget(PortId port) const { return budgets_[port]; }
  [[nodiscard]] Bytes size() const { return size_; }
  [[nodiscard]] Bytes free() const { return free_; }
  [[nodiscard]] Bytes held_from(PortId port, unsigned traffic_class) const {
    if (ingress_.empty()) return 0;
    const Ingress& ingress = ingress_[(traffic_class * port_count_) + port];
    return ingress.held + ingress.in_headroom;
  }
  [[nodiscard]] double peak_xoff_use(PortId port) const {
    return peak_use_.empty() ? 0 : peak_use_[port];
  }

  template <Models kModels>
  [[gnu::always_inline]] bool admit_lossy(const Packet& packet, PortId to, Bytes queued, Bytes size,
                                          Time now) {
    const bool is_over = queued + size > limit<kModels>({to, packet.traffic_class, false, queued,
                                                         free_, now, &packet});
    if (size > free_ || (is_over && queued > 0)) return false;
    free_ -= size;
    return true;
  }
  void force_lossy(Bytes size) { free_ -= size; }
  void release_lossy(Bytes size) { free_ += size; }

  template <Models kModels>
  [[gnu::always_inline]] Verdict admit_lossless(const Packet& packet, PortId from,
                                                unsigned traffic_class, Bytes size, Time now) {
    const PortBudget& port = budgets_[from];
    Ingress& ingress = at(from, traffic_class);
    const Bytes threshold = limit<kModels>(
        {from, traffic_class, true, shared_part(port, ingress.held), free_, now, &packet});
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

  // While at least `free` is free and the admission is the usual one, the most that a lossless
  // class of a port may hold without a pause, and without a new peak_xoff_use().
  struct Bounds {
    Bytes unpaused;
    Bytes below_peak;
  };
  [[nodiscard]] Bounds bounds(PortId from, unsigned traffic_class, Bytes free) const {
    const PortBudget& port = budgets_[from];
    const Bytes threshold = port.threshold(port.lossless_alpha, traffic_class, free);
    return {
        port.reserve + threshold,
        port.reserve + static_cast<Bytes>(peak_xoff_use(from) * static_cast<double>(threshold))};
  }

  // It may leave less than nothing free.
  void force_lossless(PortId from, unsigned traffic_class, Bytes size) {
    Bytes& held = at(from, traffic_class).held;
    free_ -= shared_part(budgets_[from], held + size) - shared_part(budgets_[from], held);
    held += size;
  }

  [[gnu::always_inline]] void release_lossless(PortId from, unsigned traffic_class, Bytes size) {
    const PortBudget& port = budgets_[from];
    Ingress& ingress = at(from, traffic_class);
    const Bytes from_headroom = std::min(size, ingress.in_headroom);
    ingress.in_headroom -= from_headroom;
    free_ += shared_part(port, ingress.held);
    ingress.held -= size - from_headroom;
    free_ -= shared_part(port, ingress.held);
  }

  template <Models kModels>
  [[nodiscard]] bool may_resume(PortId from, unsigned traffic_class, Time now) {
    const PortBudget& port = budgets_[from];
    const Ingress& ingress = at(from, traffic_class);
    const Bytes shared = shared_part(port, ingress.held);
    return ingress.in_headroom == 0 &&
           (shared == 0 ||
            shared + port.xon_offset <=
                limit<kModels>({from, traffic_class, true, shared, free_, now, nullptr}));
  }

 private:
  struct Ingress {
    Bytes held = 0;  // in the reserve and the shared pool
    Bytes in_headroom = 0;
  };

  template <Models kModels>
  [[gnu::always_inline]] Bytes limit(const BufferUse& use) {
    return admission_.call<kModels>([&](auto& model) { return model.limit(use); });
  }

  static Bytes shared_part(const PortBudget& port, Bytes held) {
    return std::max<Bytes>(0, held - port.reserve);
  }

  [[gnu::noinline]] void make_accounts() {
    ingress_.resize(port_count_ * kTrafficClasses);
    peak_use_.resize(port_count_);
  }
  [[gnu::always_inline]] Ingress& at(PortId port, unsigned traffic_class) {
    if (ingress_.empty()) [[unlikely]] {
      make_accounts();
    }
    return ingress_[(traffic_class * port_count_) + port];
  }

  const PortBudget* budgets_;
  std::size_t port_count_;
  Bytes size_;
  Bytes free_;
  ModelSlot<Admission, PlannedAdmission> admission_;
  std::vector<Ingress> ingress_;  // made when a lossless packet first has to wait
  std::vector<double> peak_use_;
};

}  // namespace netweave
