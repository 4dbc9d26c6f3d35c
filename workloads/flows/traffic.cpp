#include "workloads/flows/traffic.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "core/format.hpp"
#include "workloads/start.hpp"

namespace netweave {
namespace {

// Any other token is a trigger's index.
constexpr std::uint32_t kClockToken = 0x8000'0000;

// What all agents read.
struct TrafficPlan {
  Traffic traffic;
  std::vector<ConnectionId> connections = {};  // by flow
  std::vector<std::uint32_t> previous = {};    // by flow: the inverse of Flow::next
  // By trigger. Each such host counts activations itself, so a trigger costs one signal delay.
  std::vector<std::vector<HostId>> listeners = {};
};

class FlowAgent final : public Agent {
 public:
  FlowAgent(const TrafficPlan& plan, Time start) : plan_(&plan), start_(start) {}

  void add_timed(std::uint32_t index) {
    timed_.push_back(index);
    ++unsent_;
  }

  // Returns whether it is this host's first flow to wait for that trigger.
  bool add_triggered(std::uint32_t index, std::int64_t activation) {
    const auto [entry, is_new] = triggers_.try_emplace(flow(index).waits_for);
    entry->second.waiters.push_back({activation, index});
    ++unsent_;
    return is_new;
  }

  void start(Endpoint& endpoint) override {
    std::ranges::stable_sort(timed_, {}, [&](std::uint32_t index) { return flow(index).start; });
    set_clock(endpoint);
  }

  void on_wake(Endpoint& endpoint, std::uint32_t token) override {
    if (token == kClockToken) {
      while (next_timed_ < timed_.size() && next_start() <= endpoint.now()) {
        release(endpoint, timed_[next_timed_++]);
      }
      set_clock(endpoint);
      return;
    }
    Listening& trigger = triggers_.at(token);
    ++trigger.activations;
    while (trigger.released < trigger.waiters.size() &&
           trigger.waiters[trigger.released].activation <= trigger.activations) {
      release(endpoint, trigger.waiters[trigger.released++].flow);
    }
  }

  void on_delivered(Endpoint& endpoint, std::uint32_t tag) override {
    activate(endpoint, advance(delivering_, tag).on_delivered);
  }

  void on_acknowledged(Endpoint& endpoint, std::uint32_t tag) override {
    activate(endpoint, advance(acknowledging_, tag).on_acknowledged);
  }

  [[nodiscard]] bool finished() const override { return unsent_ == 0; }

  [[nodiscard]] std::string waiting_for() const override {
    for (const auto& [index, trigger] : triggers_) {
      if (trigger.released == trigger.waiters.size()) continue;
      const Waiter& waiter = trigger.waiters[trigger.released];
      return fmt::format("its flow to host{}, for trigger {} ({} of {} activations)",
                         flow(waiter.flow).dst, plan_->traffic.triggers[index].id,
                         trigger.activations, waiter.activation);
    }
    return fmt::format("{} flows, for their start times", unsent_);
  }

 private:
  struct Waiter {
    std::int64_t activation;
    std::uint32_t flow;
  };
  struct Listening {
    std::vector<Waiter> waiters;
    std::size_t released = 0;
    std::int64_t activations = 0;
  };
  // For connections of several messages: from the tag, which is the first, to the current one.
  using Cursors = std::unordered_map<std::uint32_t, std::uint32_t>;

  [[nodiscard]] const Flow& flow(std::uint32_t index) const { return plan_->traffic.flows[index]; }
  [[nodiscard]] Time next_start() const { return start_ + flow(timed_[next_timed_]).start; }

  void set_clock(Endpoint& endpoint) const {
    if (next_timed_ < timed_.size()) endpoint.wake_at(next_start(), kClockToken);
  }

  // A connection's messages leave in their listed order, which is how its receiver knows them.
  void release(Endpoint& endpoint, std::uint32_t index) {
    if (plan_->previous[index] != kNoId && first_in_line_.erase(index) == 0) {
      held_back_.insert(index);
      return;
    }
    while (true) {
      endpoint.send(plan_->connections[index], flow(index).size);
      --unsent_;
      index = flow(index).next;
      if (index == kNoId) return;
      if (held_back_.erase(index) == 0) break;
    }
    first_in_line_.insert(index);
  }

  const Flow& advance(Cursors& cursors, std::uint32_t tag) const {
    if (flow(tag).next == kNoId) return flow(tag);
    std::uint32_t& cursor = cursors.try_emplace(tag, tag).first->second;
    const Flow& current = flow(cursor);
    cursor = current.next;
    return current;
  }

  void activate(Endpoint& endpoint, std::uint32_t trigger) const {
    if (trigger == kNoId) return;
    for (const HostId host : plan_->listeners[trigger]) endpoint.signal(host, trigger);
  }

  const TrafficPlan* plan_;
  Time start_;
  std::vector<std::uint32_t> timed_;
  std::size_t next_timed_ = 0;
  std::size_t unsent_ = 0;
  std::map<std::uint32_t, Listening> triggers_;
  std::set<std::uint32_t> held_back_;      // due, behind a message that is not
  std::set<std::uint32_t> first_in_line_;  // not due, with nothing before it
  Cursors delivering_;
  Cursors acknowledging_;
};

class TrafficWorkload final : public Workload {
 public:
  TrafficWorkload(Traffic traffic, const Settings& settings, Network& network)
      : plan_{std::move(traffic)} {
    const std::vector<Flow>& flows = plan_.traffic.flows;
    if (flows.empty()) settings.fail("", "has no flows");
    if (std::ssize(flows) > kMostConnections) {
      settings.fail("",
                    fmt::format("has {} flows; the limit is {}", flows.size(), kMostConnections));
    }
    for (const Flow& flow : flows) {
      total_bytes_ += flow.size;
      if (static_cast<double>(total_bytes_) > kMostBytes) {
        settings.fail("", fmt::format("sends more than the limit of {:g} bytes", kMostBytes));
      }
    }
    connect(network);
    attach_agents(settings, network);
    settings.note("flow_count", std::to_string(flows.size()));
    settings.note("total_bytes", fmt::format("{}B", total_bytes_));
  }

  [[nodiscard]] Bytes total_bytes() const override { return total_bytes_; }
  [[nodiscard]] bool can_split() const override { return true; }
  [[nodiscard]] std::vector<FailedLink> failed_links() const override {
    return plan_.traffic.failed_links;
  }
  [[nodiscard]] Outlook outlook() const override {
    Outlook outlook;
    outlook.demands.reserve(plan_.connections.size());
    for (std::size_t index = 0; index < plan_.connections.size(); ++index) {
      const Flow& flow = plan_.traffic.flows[index];
      outlook.demands.push_back({.bytes = flow.size, .connection = plan_.connections[index]});
      outlook.last_start = std::max(outlook.last_start, flow.start);
    }
    return outlook;
  }

 private:
  void connect(Network& network) {
    const std::vector<Flow>& flows = plan_.traffic.flows;
    plan_.previous.assign(flows.size(), kNoId);
    plan_.connections.reserve(flows.size());
    for (std::uint32_t index = 0; index < flows.size(); ++index) {
      const Flow& flow = flows[index];
      ConnectionRequest request{flow.src, flow.dst, index, {}, flow.traffic_class, flow.label};
      if (flow.next == kNoId) {
        request.flow_bytes = flow.size;
      } else {
        plan_.previous[flow.next] = index;
      }
      const std::uint32_t previous = plan_.previous[index];
      plan_.connections.push_back(previous == kNoId ? network.connect(request)
                                                    : plan_.connections[previous]);
    }
  }

  void attach_agents(const Settings& settings, Network& network) {
    const Traffic& traffic = plan_.traffic;
    std::map<HostId, std::unique_ptr<FlowAgent>> agents;
    const auto agent_of = [&](HostId host) -> FlowAgent& {
      auto& agent = agents[host];
      if (!agent)
        agent = std::make_unique<FlowAgent>(plan_, start_of(settings, network.seed(), host));
      return *agent;
    };
    plan_.listeners.resize(traffic.triggers.size());
    std::vector<std::int64_t> waiters(traffic.triggers.size());
    for (std::uint32_t index = 0; index < traffic.flows.size(); ++index) {
      const Flow& flow = traffic.flows[index];
      if (flow.on_delivered != kNoId) agent_of(flow.dst);
      if (flow.waits_for == kNoId) {
        agent_of(flow.src).add_timed(index);
        continue;
      }
      const std::int64_t turn = ++waiters[flow.waits_for];
      const std::int64_t activation = traffic.triggers[flow.waits_for].fires_at.value_or(turn);
      if (agent_of(flow.src).add_triggered(index, activation)) {
        plan_.listeners[flow.waits_for].push_back(flow.src);
      }
    }
    if (!traffic.triggers.empty()) network.enable_signals();
    for (auto& [host, agent] : agents) network.attach(host, std::move(agent));
  }

  TrafficPlan plan_;
  Bytes total_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Workload> launch(Traffic traffic, const Settings& settings, Network& network) {
  return std::make_unique<TrafficWorkload>(std::move(traffic), settings, network);
}

}  // namespace netweave
