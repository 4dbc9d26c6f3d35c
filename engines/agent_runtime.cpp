#include "engines/agent_runtime.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "core/processor.hpp"

namespace netweave {

// Owns one agent, and is that agent's interface to its host.
class AgentRuntime::AgentEndpoint final : public Endpoint {
 public:
  AgentEndpoint(AgentRuntime& runtime, std::uint32_t position, std::unique_ptr<Agent> own)
      : workload(position), agent(std::move(own)), runtime_(runtime) {}

  [[nodiscard]] Time now() const override { return runtime_.clock_; }
  [[nodiscard]] Time compute_end(Time duration) const override {
    return runtime_.compute_end(duration);
  }
  void send(ConnectionId connection, Bytes bytes) override { runtime_.send(connection, bytes, 0); }
  void send_framed(ConnectionId connection, Bytes bytes, Bytes framing) override {
    runtime_.send(connection, bytes, framing);
  }
  void wake_at(Time time, std::uint32_t token) override {
    runtime_.schedule({time, workload, token});
  }
  void signal(HostId host, std::uint32_t token) override {
    if (host == runtime_.host_) {
      wake_at(now(), token);
    } else {
      runtime_.signal(host, {now(), workload, token});
    }
  }

  std::uint32_t workload;
  std::unique_ptr<Agent> agent;

 private:
  AgentRuntime& runtime_;
};

AgentRuntime::AgentRuntime(const Cluster& cluster, HostId host, const Time& clock)
    : cluster_(cluster), host_(host), clock_(clock) {}

AgentRuntime::~AgentRuntime() = default;

void AgentRuntime::attach(std::uint32_t workload, std::unique_ptr<Agent> agent) {
  endpoints_.push_back(std::make_unique<AgentEndpoint>(*this, workload, std::move(agent)));
  first_ = endpoints_.front().get();
  first_agent_ = first_->agent.get();
}

void AgentRuntime::wrap_agent(
    std::uint32_t workload,
    const std::function<std::unique_ptr<Agent>(std::unique_ptr<Agent>)>& wrap) {
  if (AgentEndpoint* endpoint = endpoint_of(workload))
    endpoint->agent = wrap(std::move(endpoint->agent));
}

AgentRuntime::AgentEndpoint* AgentRuntime::endpoint_of(std::uint32_t workload) const {
  if (first_ != nullptr && first_->workload == workload) return first_;
  const auto found = std::ranges::lower_bound(endpoints_, workload, {}, &AgentEndpoint::workload);
  return found != endpoints_.end() && (*found)->workload == workload ? found->get() : nullptr;
}

void AgentRuntime::start(std::uint32_t workload) {
  if (AgentEndpoint* endpoint = endpoint_of(workload)) endpoint->agent->start(*endpoint);
}

void AgentRuntime::wake(std::uint32_t workload, std::uint32_t token) {
  if (AgentEndpoint* endpoint = endpoint_of(workload)) endpoint->agent->on_wake(*endpoint, token);
}

void AgentRuntime::deliver(std::uint32_t workload, std::uint32_t tag) {
  if (AgentEndpoint* endpoint = endpoint_of(workload))
    endpoint->agent->on_delivered(*endpoint, tag);
}

void AgentRuntime::acknowledge(std::uint32_t workload, std::uint32_t tag) {
  if (AgentEndpoint* endpoint = endpoint_of(workload))
    endpoint->agent->on_acknowledged(*endpoint, tag);
}

void AgentRuntime::prefetch_agent() const {
  constexpr std::size_t kLinesOfAnAgent = 10;
  prefetch_line(first_);
  prefetch_bytes(first_agent_, kLinesOfAnAgent * kCacheLine);
}

void AgentRuntime::start_all() {
  for (const auto& endpoint : endpoints_) endpoint->agent->start(*endpoint);
}

bool AgentRuntime::is_at_work(std::uint32_t workload) const {
  const AgentEndpoint* endpoint = endpoint_of(workload);
  return endpoint != nullptr && !endpoint->agent->finished();
}

bool AgentRuntime::is_finished() const {
  return std::ranges::all_of(endpoints_, [](const auto& each) { return each->agent->finished(); });
}

void AgentRuntime::note_work_left(RunRecords& records) const {
  for (const std::uint32_t workload : workloads_at_work())
    records.workloads[workload].has_work_left = true;
}

std::vector<std::uint32_t> AgentRuntime::workloads_at_work() const {
  std::vector<std::uint32_t> workloads;
  for (const auto& endpoint : endpoints_) {
    if (!endpoint->agent->finished()) workloads.push_back(endpoint->workload);
  }
  return workloads;
}

std::string AgentRuntime::describe_wait(std::uint32_t workload) const {
  return fmt::format("{} of {} waits: {}", cluster_.plan.topology().name(host_),
                     cluster_.workloads[workload].name,
                     endpoint_of(workload)->agent->waiting_for());
}

void AgentRuntime::list_waits(Shortlist& list) const {
  for (const std::uint32_t workload : workloads_at_work())
    list.add([&] { return describe_wait(workload); });
}

void AgentRuntime::check_wake(const Wake& wake) const {
  if (wake.time < clock_ || wake.time >= kForever / 2)
    throw std::out_of_range("an agent asked to be woken in the past or beyond 26 days");
}

Time AgentRuntime::compute_end(Time duration) const {
  const auto faults =
      std::ranges::equal_range(cluster_.faults.gpus, host_, {}, &ComputeFault::host);
  if (faults.empty()) return clock_ + duration;
  Time now = clock_;
  for (auto left = static_cast<double>(duration);;) {
    double factor = 1;
    Time change = kForever;
    for (const ComputeFault& fault : faults) {
      if (fault.period.contains(now)) factor = std::max(factor, fault.factor);
      if (fault.period.until > now)
        change = std::min(change, fault.period.from > now ? fault.period.from : fault.period.until);
    }
    const auto span = static_cast<double>(change - now);
    if (left * factor <= span || change == kForever)
      return now + std::llround(std::min(left * factor, span));
    left -= span / factor;
    now = change;
  }
}

}  // namespace netweave
