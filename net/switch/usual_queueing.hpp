#pragma once

#include "core/random.hpp"
#include "net/links/class_scheduler.hpp"
#include "net/switch/plan.hpp"
#include "net/switch/queueing.hpp"

// The default models of queueing.hpp. They are here so that the switch can call them inline.
namespace netweave {

// Whether a switch is known to have the default models and no hooks.
enum class Models : bool { usual, any };

// Holds a model, and calls the usual one without a virtual call.
template <class Interface, class Usual>
class ModelSlot {
 public:
  void set(std::unique_ptr<Interface> model) {
    usual_ = dynamic_cast<Usual*>(model.get());
    model_ = std::move(model);
  }
  [[nodiscard]] Interface* get() const { return model_.get(); }
  [[nodiscard]] Usual* usual() const { return usual_; }

  template <Models kModels, class Call>
  [[gnu::always_inline, gnu::flatten]] auto call(Call call) const {
    if (kModels == Models::usual || usual_ != nullptr) return call(*usual_);
    return call(*model_);
  }

 private:
  Usual* usual_ = nullptr;
  std::unique_ptr<Interface> model_;
};

// The kinds `dynamic` and `static`, with the figures that the switch's plan has for each port.
struct PlannedAdmission final : Admission {
  [[gnu::always_inline]] Bytes limit(const BufferUse& use) override {
    const PortBudget& port = budgets[use.port];
    return port.threshold(use.is_lossless ? port.lossless_alpha : port.lossy_alpha,
                          use.traffic_class, use.free);
  }

  const PortBudget* budgets = nullptr;
};

// The kind `red`, with each port's curve from the plan.
struct RedMarking final : Marking {
  [[gnu::always_inline]] bool marks(const Visit& visit, Bytes queued) override {
    return budgets[visit.to].ecn.marks(queued, *random);
  }

  const PortBudget* budgets = nullptr;
  Random* random = nullptr;
};

// The kind `weighted`.
struct WeightedScheduling final : Scheduling {
  [[gnu::always_inline]] std::uint8_t pick(PortId port, ClassMask eligible, Time /*now*/) override {
    return scheduler.pick(port, eligible);
  }
  void charge(PortId port, std::uint8_t traffic_class, Bytes bytes) override {
    scheduler.charge(port, traffic_class, bytes);
  }

  ClassScheduler scheduler{{}, 0, 0};
};

// For a maker. The switch then gives the model its figures.
template <class Usual>
std::unique_ptr<Usual> make_usual(SwitchContext /*context*/) {
  return std::make_unique<Usual>();
}

}  // namespace netweave
