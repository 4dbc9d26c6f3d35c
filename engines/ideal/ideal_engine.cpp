#include "engines/ideal/ideal_engine.hpp"

#include <algorithm>

#include "engines/agent_runtime.hpp"
#include "engines/cluster_network.hpp"
#include "engines/event_queue.hpp"
#include "engines/ideal/ideal_calls.hpp"

namespace netweave {
namespace {

// Hosts act on each other with no delay, which leaves the parallel kernel no lookahead. So all
// events are in one queue, and those of one instant run in the order in which they were made.
class IdealEngine final : public Engine {
 public:
  explicit IdealEngine(Cluster& cluster) : cluster_(cluster) {}

  [[nodiscard]] std::unique_ptr<Network> network_for(std::uint32_t workload) override {
    const Settings& settings = cluster_.workloads[workload].settings;
    for (const char* key :
         {"class", "transport", "message_rows", "algorithm", "protocol", "chunk", "nccl"})
      settings.ignore(key, settings.path() + ".network is ideal");
    hosts_.resize(cluster_.plan.topology().nodes().size());
    return std::make_unique<IdealNetwork>(*this, workload);
  }

  std::vector<Coordinator*> start(const RunContext& /*context*/) override { return {}; }

  bool advance(Time limit) override {
    constexpr std::int64_t kEventsBetweenReturns = 500'000;
    for (const std::int64_t enough = events_run_ + kEventsBetweenReturns; next_event() < limit;
         ++events_run_) {
      if (events_run_ == enough) return false;
      now_ = events_.next_time();
      run(events_.take());
    }
    return true;
  }

  [[nodiscard]] Time next_event() const override { return events_.next_time(); }
  [[nodiscard]] std::int64_t events_run() const override { return events_run_; }
  [[nodiscard]] Activity activity() const override {
    return {.last_progress = now_, .is_awaiting = !events_.empty()};
  }
  [[nodiscard]] bool has_work_left() const override {
    return !events_.empty() || std::ranges::any_of(hosts_, [](const auto& host) {
      return host && !host->is_finished();
    });
  }
  [[nodiscard]] Time last_event() const override { return now_; }

  void finish(StopCause /*cause*/, RunRecords& records) override {
    for (const auto& host : hosts_) {
      if (host) host->note_work_left(records);
    }
  }

  void explain(RunRecords& records) const override {
    if (!needs_diagnosis(records.status)) return;
    Shortlist list(records.diagnosis);
    for (const auto& host : hosts_) {
      if (host) host->list_waits(list);
    }
    list.close("hosts that wait");
  }

 private:
  enum class Kind : std::uint8_t { start, wake, delivery, acknowledgement };

  struct Event {
    Kind kind;
    HostId host;
    std::uint32_t workload;
    std::uint32_t number;  // a token or a tag
  };

  struct Route {
    HostId dst;
    std::uint32_t workload;
    std::uint32_t tag;
  };

  class IdealHost final : public AgentRuntime {
   public:
    IdealHost(IdealEngine& engine, HostId id)
        : AgentRuntime(engine.cluster_, id, engine.now_), engine_(engine) {}

   private:
    void send(ConnectionId connection, Bytes /*bytes*/, Bytes /*framing*/) override {
      const auto [dst, workload, tag] = engine_.routes_[connection];
      engine_.add(now(), Kind::delivery, dst, workload, tag);
      engine_.add(now(), Kind::acknowledgement, host(), workload, tag);
    }
    void schedule(const Wake& wake) override {
      check_wake(wake);
      engine_.add(wake.time, Kind::wake, host(), wake.workload, wake.token);
    }
    void signal(HostId to, const Wake& wake) override {
      engine_.add(wake.time, Kind::wake, to, wake.workload, wake.token);
    }

    IdealEngine& engine_;
  };

  class IdealNetwork final : public ClusterNetwork {
   public:
    IdealNetwork(IdealEngine& engine, std::uint32_t workload)
        : ClusterNetwork(engine.cluster_, workload), engine_(engine) {}

    [[nodiscard]] bool is_free() const override { return true; }
    [[nodiscard]] PathFacts path(HostId /*src*/, HostId /*dst*/) const override {
      return {.rate = kFastestRate};
    }
    ConnectionId connect(const ConnectionRequest& request) override {
      engine_.routes_.push_back({request.dst, workload_, request.tag});
      return static_cast<ConnectionId>(engine_.routes_.size() - 1);
    }
    std::vector<ConnectionId> connect_tree(const TreeRequest& /*request*/) override { return {}; }
    void run_on(HostId host, std::unique_ptr<Agent> agent) override {
      std::unique_ptr<IdealHost>& runtime = engine_.hosts_[host];
      if (!runtime) runtime = std::make_unique<IdealHost>(engine_, host);
      runtime->attach(workload_, std::move(agent));
      engine_.add(0, Kind::start, host, workload_, 0);
    }
    void enable_signals() override {}
    [[nodiscard]] std::unique_ptr<CallService> call_service(const Settings& /*job*/) override {
      return make_ideal_calls([&engine = engine_, workload = workload_](HostId host) {
        engine.add(engine.now_, Kind::wake, host, workload, Caller::kFirstNumber);
      });
    }

   private:
    IdealEngine& engine_;
  };

  void add(Time time, Kind kind, HostId host, std::uint32_t workload, std::uint32_t number) {
    events_.add(time, {kind, host, workload, number});
  }

  void run(const Event& event) {
    IdealHost* host = hosts_[event.host].get();
    if (host == nullptr) return;  // a receiver needs no agent
    switch (event.kind) {
      case Kind::start:
        host->start(event.workload);
        break;
      case Kind::wake:
        host->wake(event.workload, event.number);
        break;
      case Kind::delivery:
        host->deliver(event.workload, event.number);
        break;
      case Kind::acknowledgement:
        host->acknowledge(event.workload, event.number);
        break;
    }
  }

  Cluster& cluster_;
  Time now_ = 0;
  std::vector<std::unique_ptr<IdealHost>> hosts_;  // by node; null where there is no agent
  std::vector<Route> routes_;                      // by connection
  EventQueue<Event> events_;
  std::int64_t events_run_ = 0;
};

}  // namespace

std::unique_ptr<Engine> make_ideal_engine(Cluster& cluster) {
  return std::make_unique<IdealEngine>(cluster);
}

}  // namespace netweave
