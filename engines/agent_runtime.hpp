#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/messaging.hpp"
#include "core/results/run_records.hpp"
#include "engines/cluster.hpp"
#include "engines/shortlist.hpp"

namespace netweave {

struct Wake {
  Time time;
  std::uint32_t workload;
  std::uint32_t token;

  auto operator<=>(const Wake&) const = default;
};

// Runs the workloads' agents on one host, under any engine. It gives each its Endpoint, and times
// their compute. An engine derives from it to carry their messages and to wake them.
class AgentRuntime {
 public:
  // `clock` holds the time of the event that is running. It and `cluster` must outlive the runtime.
  AgentRuntime(const Cluster& cluster, HostId host, const Time& clock);
  AgentRuntime(const AgentRuntime&) = delete;
  AgentRuntime& operator=(const AgentRuntime&) = delete;
  virtual ~AgentRuntime();

  // Agents must be attached in the order of their workloads.
  void attach(std::uint32_t workload, std::unique_ptr<Agent> agent);
  // Before the run, puts what `wrap` makes of the workload's agent in its place, if there is one.
  void wrap_agent(std::uint32_t workload,
                  const std::function<std::unique_ptr<Agent>(std::unique_ptr<Agent>)>& wrap);

  // Each does nothing where the workload has no agent on this host.
  void start(std::uint32_t workload);
  void wake(std::uint32_t workload, std::uint32_t token);
  void deliver(std::uint32_t workload, std::uint32_t tag);
  void acknowledge(std::uint32_t workload, std::uint32_t tag);
  void start_all();

  // Fetches the first agent into the cache.
  void prefetch_agent() const;

  [[nodiscard]] bool is_at_work(std::uint32_t workload) const;
  [[nodiscard]] bool is_finished() const;
  // Marks the workloads whose agents here have not finished.
  void note_work_left(RunRecords& records) const;
  // The workloads of its unfinished agents.
  [[nodiscard]] std::vector<std::uint32_t> workloads_at_work() const;
  // Says what the workload's agent waits for.
  [[nodiscard]] std::string describe_wait(std::uint32_t workload) const;
  // Adds that line for each unfinished agent.
  void list_waits(Shortlist& list) const;

 protected:
  [[nodiscard]] HostId host() const { return host_; }
  [[nodiscard]] Time now() const { return clock_; }
  // Throws unless the engine's clock can hold the wake's time.
  void check_wake(const Wake& wake) const;

  virtual void send(ConnectionId connection, Bytes bytes, Bytes framing) = 0;
  // Asks the engine to call wake() at the wake's time.
  virtual void schedule(const Wake& wake) = 0;
  // Asks the engine to call wake() on host `to`, once the signal has got there.
  virtual void signal(HostId to, const Wake& wake) = 0;

 private:
  class AgentEndpoint;

  [[nodiscard]] AgentEndpoint* endpoint_of(std::uint32_t workload) const;
  [[nodiscard]] Time compute_end(Time duration) const;

  const Cluster& cluster_;
  HostId host_;
  const Time& clock_;
  AgentEndpoint* first_ = nullptr;  // most hosts have only this one, and need no search
  const Agent* first_agent_ = nullptr;
  std::vector<std::unique_ptr<AgentEndpoint>> endpoints_;  // ascending by workload
};

}  // namespace netweave
