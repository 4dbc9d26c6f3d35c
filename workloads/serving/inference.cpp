#include "workloads/jobs/job_memory.hpp"
#include "workloads/jobs/launch.hpp"
#include "workloads/jobs/placement.hpp"
#include "workloads/serving/dry_run.hpp"
#include "workloads/serving/serving_report.hpp"

namespace netweave {
namespace {

const SectionRegistration speculation_section{{
    .name = "speculation",
    .help = "A small draft model proposes tokens, and one pass of the model checks them all.",
    .parameters =
        {
            {"tokens", Type::integer, "4", "Proposed for each pass", "1..64"},
            {"acceptance", Type::number, "0.7",
             "The chance that one is right, given that those before it were", "0..1"},
            {"draft_time", Type::time, "500us", "To propose one token for a whole batch", "0..10s"},
        },
    .can_be_off = true,
}};

const SectionRegistration call_section{{
    .name = "chained_call",
    .help = "A call whose prompt holds the answer of the call before it, as an agent makes.",
    .parameters =
        {
            {"delay", Type::time, "0", "From that answer until the call leaves, as for a tool",
             "0..1000s"},
            {"prompt", Type::integer, "0", "Tokens added to that answer, such as a tool's result",
             "0..100000000"},
            {"history", Type::flag, "true", "The prompt also holds that of the call before"},
            {"output", Type::integer, "64", "Tokens of its answer", "1..1000000"},
            {"served_by", Type::integer, "0",
             "The earlier call whose model and GPUs it uses; 0 is the request itself", "0.."},
            {"model", Type::section, "unset", "Or a model with GPUs of its own", "model"},
            {"prefill", Type::section, "{}", "Those GPUs, as for the job", "serving_instances"},
            {"decode", Type::section, "{}", "The same", "serving_instances"},
        },
}};

class InferenceService final : public Service {
 public:
  InferenceService(const Settings& settings, std::uint64_t seed)
      : plan_(settings, seed), objectives_(Objectives::read(settings)), run_(plan_) {}

  [[nodiscard]] std::int64_t ranks() const { return plan_.ranks(); }

  void write(Job& job, const Network& network) {
    plan_.prepare(job, network);
    Delays free;
    DryRun expected = dry_run(plan_, free);
    add_expected_programs(plan_, expected, job);
    for (const char* name : {"kv_cache", "next_call"}) job.add_name(name);
    names_ = job.names;
    job.tokens = plan_.answer_tokens;
    job.ranks_without_gpu = plan_.pool;
    job.memory = std::move(expected.memory);
    plan_.fleets.front().model().gpu.describe_to(job);
    job.report = [this](std::span<const MarkTime> /*marks*/, WorkloadReport& report) {
      report_serving(run_, objectives_, report);
    };
  }

  [[nodiscard]] std::unique_ptr<Driver> driver(Rank rank) override {
    return make_serving_driver(run_, rank, names_);
  }
  void split(const Split& split, std::span<const Role> roles) override { run_.split(split, roles); }
  void gather() override { run_.gather(); }
  [[nodiscard]] double estimate_duration(Delays& delays) const override {
    return dry_run(plan_, delays).duration;
  }
  [[nodiscard]] double progress() const override {
    const SharesDone done(plan_, run_.schedulers);
    return (done.read + done.written) / 2;
  }
  [[nodiscard]] std::vector<GpuMemory> memory() const override {
    return peak_memory(plan_, run_.schedulers);
  }

 private:
  ServingPlan plan_;
  Objectives objectives_;
  ServingRun run_;
  std::vector<std::string> names_;
};

std::unique_ptr<Workload> make(const Settings& settings, Network& network) {
  const auto service = std::make_shared<InferenceService>(settings, network.seed());
  Job job{.service = service};
  job.add_roles(place_job(service->ranks(), settings, network));
  service->write(job, network);
  return launch(std::move(job), settings, network);
}

const Registration<WorkloadMaker> registration{
    {.category = "workload",
     .kind = "inference",
     .help = "Requests are prefilled on some GPUs, and their KV caches move to others that decode.",
     .parameters = with_job_parameters(with_request_parameters({
         kModelParameter,
         {"prefill", Type::section, "{}",
          "The first ranks; with off, each cache is at its decoder from the start",
          "serving_instances"},
         {"decode", Type::section, "{}", "The next ranks; with off, those that prefill also decode",
          "serving_instances"},
         {"chain", Type::section, "[]", "The calls that follow each request's answer",
          "chained_call", true},
         {"pool", Type::integer, "0",
          "The last ranks: memory hosts that each cache is written to, and then read from",
          "0..100000"},
         {"layerwise", Type::flag, "true", "A layer's cache leaves while the next is computed"},
         kContextMethodParameter,
         {"batch", Type::integer, "auto",
          "The most requests that an attention replica decodes together; auto is 256, or 8 with "
          "batch_window",
          "1..65536"},
         {"batch_window", Type::time, "unset",
          "Unset is continuous batching; a time gives static batches, of the requests that arrive "
          "this soon after their first",
          "0..1000s"},
         {"speculation", Type::section, "off", "Speculative decoding", "speculation"},
         kObjectivesParameter,
         kPrecisionParameter,
         kValueSizeParameter,
         kWeightSizeParameter,
         kCacheSizeParameter,
         kGpuParameter,
         kMustFitParameter,
     })),
     .outputs = with_memory_outputs(serving_outputs())},
    make};

}  // namespace
}  // namespace netweave
