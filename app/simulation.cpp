#include "app/simulation.hpp"

#include "app/simulation/collect.hpp"

namespace netweave {

struct Simulation::Parts {
  explicit Parts(const Settings& scenario) : world(scenario) {}
  World world;
};

Simulation::Simulation(const Settings& scenario) : parts_(std::make_unique<Parts>(scenario)) {}

Simulation::~Simulation() = default;

std::size_t Simulation::link_count() const { return parts_->world.plan.topology().links().size(); }

Results Simulation::run(int threads, RunObserver& observer) {
  return collect_results(parts_->world, run_world(parts_->world, threads, observer));
}

}  // namespace netweave
