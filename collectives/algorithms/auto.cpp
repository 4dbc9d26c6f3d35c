#include "collectives/algorithm.hpp"

namespace netweave {
namespace {

std::unique_ptr<Algorithm> with_defaults(const std::string& kind) {
  return Settings(Config::scalar(kind), kAlgorithmCategory).make<AlgorithmMaker>();
}

class Automatic final : public Algorithm {
 public:
  [[nodiscard]] bool supports(Operation op) const override { return choose(op).supports(op); }
  [[nodiscard]] std::unique_ptr<Schedule> schedule(const ScheduleRequest& request) const override {
    return choose(request.call.op).schedule(request);
  }

 private:
  [[nodiscard]] const Algorithm& choose(Operation op) const {
    return op == Operation::all_to_all ? *pairwise_ : *ring_;
  }

  std::unique_ptr<Algorithm> ring_ = with_defaults("ring");
  std::unique_ptr<Algorithm> pairwise_ = with_defaults("pairwise");
};

std::unique_ptr<Algorithm> make(const Settings& /*settings*/) {
  return std::make_unique<Automatic>();
}

const SectionRegistration section{{
    .name = kAlgorithmCategory,
    .help = "How a collective is turned into messages.",
    .default_kind = "auto",
}};

const Registration<AlgorithmMaker> registration{
    {.category = kAlgorithmCategory,
     .kind = "auto",
     .help = "Pairwise for all_to_all, and a ring for the rest."},
    make};

}  // namespace
}  // namespace netweave
