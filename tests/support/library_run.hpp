#pragma once

#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "collectives/library.hpp"
#include "tests/support/ideal_network.hpp"
#include "tests/support/settings.hpp"

namespace netweave::test {

// Calls on an ideal network, without a job's executor. Each host makes its calls in turn.
class LibraryRun {
 public:
  struct Request {
    GroupId group;
    Call call;
    Time not_before = 0;
  };

  // `keys` are a job's, as "algorithm: ring".
  LibraryRun(const std::string& keys, HostId hosts, const IdealNetwork::Options& options = {})
      : network(hosts, options),
        settings(
            settings_from("workload", "{kind: collective, op: barrier, size: 0, " + keys + "}")),
        library(settings, network),
        requests(hosts) {}

  // On a new group of all hosts. `lateness` is by host.
  void call_everywhere(const Call& call, const std::vector<Time>& lateness = {}) {
    std::vector<HostId> hosts(requests.size());
    std::iota(hosts.begin(), hosts.end(), HostId{0});
    const GroupId group = library.add_group(hosts, {});
    for (const HostId host : hosts)
      requests[host].push_back({group, call, lateness.empty() ? 0 : lateness[host]});
  }

  // Returns the first call on the first group.
  CollectiveRecord run() {
    for (const auto& own : requests) {
      for (const Request& request : own) cost = library.announce(request.group, request.call);
    }
    for (HostId host = 0; host < requests.size(); ++host)
      network.attach(host, std::make_unique<Script>(library.caller(host), requests[host]));
    network.run();
    return library.records(0).at(0);
  }

  IdealNetwork network;
  Settings settings;
  Library library;
  std::vector<std::vector<Request>> requests;  // by host
  Library::Cost cost;                          // of the last

 private:
  class Script final : public Agent {
   public:
    Script(std::unique_ptr<Caller> caller, std::vector<Request> requests)
        : caller_(std::move(caller)), requests_(std::move(requests)) {}

    void start(Endpoint& endpoint) override {
      if (!finished()) endpoint.wake_at(std::max(endpoint.now(), requests_[next_].not_before), 0);
    }
    void on_wake(Endpoint& endpoint, std::uint32_t token) override {
      if (Caller::owns(token)) {
        caller_->on_wake(endpoint, token);
      } else {
        caller_->call(endpoint, requests_[next_].group, requests_[next_].call, 0);
      }
      go_on(endpoint);
    }
    void on_delivered(Endpoint& endpoint, std::uint32_t tag) override {
      caller_->on_delivered(endpoint, tag);
      go_on(endpoint);
    }
    void on_acknowledged(Endpoint& endpoint, std::uint32_t tag) override {
      caller_->on_acknowledged(endpoint, tag);
      go_on(endpoint);
    }
    [[nodiscard]] bool finished() const override { return next_ == requests_.size(); }
    [[nodiscard]] std::string waiting_for() const override { return caller_->waiting_for(); }

   private:
    void go_on(Endpoint& endpoint) {
      if (caller_->take_finished() == kNoId) return;
      ++next_;
      start(endpoint);
    }

    std::unique_ptr<Caller> caller_;
    std::vector<Request> requests_;
    std::size_t next_ = 0;
  };
};

}  // namespace netweave::test
