// The traffic of perftest's ib_write_bw and ib_write_lat, measured as they do.
#include <algorithm>
#include <numeric>

#include "core/format.hpp"
#include "core/statistics.hpp"
#include "workloads/hosts.hpp"
#include "workloads/start.hpp"
#include "workloads/workload.hpp"

namespace netweave {
namespace {

struct PerftestPlan {
  bool is_latency = false;
  Bytes size = 0;
  std::int64_t iterations = 0;  // of each queue pair
  std::int64_t depth = 1;
  Time start = 0;
  Time post = 0;
  Time host_latency = 0;
};

// Written by the client alone, each in time order.
struct PerftestTimes {
  std::vector<Time> posted;
  std::vector<Time> completed;
};

// A CPU that posts writes in turn, as many as each queue pair allows. In the latency test it is the
// peer's write that allows the next.
class Poster final : public Agent {
 public:
  // `times` is null for the latency test's server, which only answers.
  Poster(const PerftestPlan& plan, std::vector<ConnectionId> queue_pairs, PerftestTimes* times)
      : plan_(plan),
        queue_pairs_(std::move(queue_pairs)),
        times_(times),
        unposted_(queue_pairs_.size(), plan.iterations),
        unseen_(plan.iterations * std::ssize(queue_pairs_)),
        cpu_free_at_(plan.start) {}

  void start(Endpoint& endpoint) override {
    if (times_ == nullptr) return;
    for (std::int64_t round = 0; round < std::min(plan_.depth, plan_.iterations); ++round) {
      for (std::uint32_t pair = 0; pair < queue_pairs_.size(); ++pair) post(endpoint, pair);
    }
  }
  void on_wake(Endpoint& endpoint, std::uint32_t token) override {
    const std::uint32_t pair = token / 2;
    if (token % 2 == kReachesWire) {
      endpoint.send(queue_pairs_[pair], plan_.size);
      return;
    }
    --unseen_;
    if (times_ != nullptr) times_->completed.push_back(endpoint.now());
    post(endpoint, pair);
  }
  void on_delivered(Endpoint& endpoint, std::uint32_t tag) override {
    if (plan_.is_latency) notice(endpoint, tag);
  }
  void on_acknowledged(Endpoint& endpoint, std::uint32_t tag) override {
    if (!plan_.is_latency) notice(endpoint, tag);
  }
  [[nodiscard]] bool finished() const override { return unseen_ == 0; }
  [[nodiscard]] std::string waiting_for() const override {
    return fmt::format("{} more writes", unseen_);
  }

 private:
  static constexpr std::uint32_t kReachesWire = 0;
  static constexpr std::uint32_t kReachesCpu = 1;

  void post(Endpoint& endpoint, std::uint32_t pair) {
    if (unposted_[pair] == 0) return;
    --unposted_[pair];
    const Time begin = std::max(endpoint.now(), cpu_free_at_);
    cpu_free_at_ = begin + plan_.post;
    if (times_ != nullptr) times_->posted.push_back(begin);
    endpoint.wake_at(cpu_free_at_ + plan_.host_latency, (2 * pair) + kReachesWire);
  }
  void notice(Endpoint& endpoint, std::uint32_t pair) const {
    endpoint.wake_at(endpoint.now() + plan_.host_latency, (2 * pair) + kReachesCpu);
  }

  PerftestPlan plan_;
  std::vector<ConnectionId> queue_pairs_;
  PerftestTimes* times_;
  std::vector<std::int64_t> unposted_;  // by queue pair
  std::int64_t unseen_;
  Time cpu_free_at_;
};

class Perftest final : public Workload {
 public:
  Perftest(const PerftestPlan& plan, std::int64_t messages) : plan_(plan), messages_(messages) {}

  [[nodiscard]] Bytes total_bytes() const override {
    return plan_.size * messages_ * (plan_.is_latency ? 2 : 1);
  }
  [[nodiscard]] WorkloadReport report() const override {
    WorkloadReport report;
    report.metrics = plan_.is_latency ? latencies() : bandwidths();
    if (std::ssize(times.completed) < messages_) {
      for (Metric& metric : report.metrics) metric.value.reset();
    }
    report.metrics.push_back({"message_bytes", static_cast<double>(plan_.size)});
    report.metrics.push_back({"messages", static_cast<double>(messages_)});
    return report;
  }

  PerftestTimes times;

 private:
  [[nodiscard]] double messages_per_second(std::size_t first, std::size_t last) const {
    return static_cast<double>(last - first + 1) * kSecond /
           static_cast<double>(std::max<Time>(1, times.completed[last] - times.posted[first]));
  }

  // The peak is the best run of messages, from its first's posting to its last's completion. Each
  // pass finds the run that most exceeds the best rate so far (Dinkelbach, 1967).
  [[nodiscard]] std::vector<Metric> bandwidths() const {
    const std::size_t count = times.completed.size();
    const double mean = count == 0 ? 0 : messages_per_second(0, count - 1);
    double peak = mean;
    for (double before = 0; peak > before;) {
      before = peak;
      const auto lead = [&](std::size_t first) {
        return (before * static_cast<double>(times.posted[first]) / kSecond) -
               static_cast<double>(first);
      };
      for (std::size_t first = 0, last = 0; last < count; ++last) {
        if (lead(last) > lead(first)) first = last;
        peak = std::max(peak, messages_per_second(first, last));
      }
    }
    const auto bits = static_cast<double>(8 * plan_.size);
    return {{"bandwidth_bps.peak", peak * bits},
            {"bandwidth_bps.mean", mean * bits},
            {"messages_per_s", mean}};
  }

  [[nodiscard]] std::vector<Metric> latencies() const {
    std::vector<double> halves(std::max<std::size_t>(1, times.completed.size()));
    for (std::size_t each = 0; each < times.completed.size(); ++each)
      halves[each] = static_cast<double>(times.completed[each] - times.posted[each]) / 2;
    std::ranges::sort(halves);
    const auto count = static_cast<double>(halves.size());
    const double mean = std::accumulate(halves.begin(), halves.end(), 0.0) / count;
    double squares = 0;
    for (const double half : halves) squares += (half - mean) * (half - mean);
    return {{"latency_ps.min", halves.front()},
            {"latency_ps.max", halves.back()},
            {"latency_ps.p50", percentile_of(halves, 500)},
            {"latency_ps.mean", mean},
            {"latency_ps.stdev", std::sqrt(squares / count)},
            {"latency_ps.p99", percentile_of(halves, 990)},
            {"latency_ps.p999", percentile_of(halves, 999)}};
  }

  PerftestPlan plan_;
  std::int64_t messages_;
};

PerftestPlan read_plan(const Settings& settings, std::uint64_t seed) {
  const bool is_latency = settings.text("test") == "write_lat";
  for (const std::string_view key : {"qps", "tx_depth"}) {
    if (is_latency && settings.has(key) && settings.integer(key) != 1)
      settings.fail(key, "write_lat has one write under way, on one queue pair");
  }
  const Bytes size = settings.size_or("size", is_latency ? 2 : 64 * kKiB);
  // A simulated mean settles long before a measured one, so large sizes need fewer.
  const std::int64_t enough =
      std::clamp<Bytes>((is_latency ? 16 : 512) * kMiB / size, 5, is_latency ? 1000 : 5000);
  return {.is_latency = is_latency,
          .size = size,
          .iterations = settings.integer_or("iterations", enough),
          .depth = settings.integer_or("tx_depth", is_latency ? 1 : 128),
          .start = start_of(settings, seed, 0),
          .post = settings.time("post"),
          .host_latency = settings.time("host_latency")};
}

HostId server_for(const Settings& settings, const Network& network, HostId client) {
  const HostPlace home = network.place(client);
  if (settings.has("dst")) {
    const HostId host = host_in(settings, "dst", network);
    if (network.place(host).server != home.server) return host;
    settings.fail("dst",
                  "must be outside the client's server, so that the writes cross the network");
  }
  for (const HostId host : network.hosts()) {
    const HostPlace place = network.place(host);
    if (place.server != home.server && place.slot == home.slot) return host;
  }
  settings.fail("dst", "there is no host outside the client's server; add servers or hosts");
}

std::unique_ptr<Workload> make(const Settings& settings, Network& network) {
  constexpr std::int64_t kMostMessages = 100'000'000;
  const PerftestPlan plan = read_plan(settings, network.seed());
  const HostId client =
      settings.has("src") ? host_in(settings, "src", network) : network.hosts().front();
  const HostId server = server_for(settings, network, client);
  const auto pairs = static_cast<std::uint32_t>(settings.integer("qps"));
  if (plan.iterations * pairs > kMostMessages)
    settings.fail("iterations", fmt::format("all queue pairs may send {} messages", kMostMessages));

  auto test = std::make_unique<Perftest>(plan, plan.iterations * pairs);
  std::vector<ConnectionId> queue_pairs(pairs);
  for (std::uint32_t pair = 0; pair < pairs; ++pair)
    queue_pairs[pair] =
        network.connect({.src = client, .dst = server, .tag = pair, .queue_pairs = 1});
  network.attach(client, std::make_unique<Poster>(plan, std::move(queue_pairs), &test->times));
  if (plan.is_latency) {
    const ConnectionId back = network.connect({.src = server, .dst = client, .queue_pairs = 1});
    network.attach(server, std::make_unique<Poster>(plan, std::vector{back}, nullptr));
  }
  return test;
}

const Registration<WorkloadMaker> registration{
    {.category = "workload",
     .kind = "perftest",
     .help = "RDMA writes between two hosts, as ib_write_bw and ib_write_lat send and time them.",
     .parameters =
         {
             {"test", Type::choice, "write_bw", "A stream of writes, or a ping-pong",
              "write_bw write_lat"},
             {"size", Type::size, "auto", "Of a message; auto is 64KiB, or 2B for write_lat",
              "1B..2GiB"},
             {"iterations", Type::integer, "auto",
              "Messages of each queue pair; auto is 5000 or 512MiB of them, and for write_lat 1000 "
              "or 16MiB",
              "1..100000000"},
             {"tx_depth", Type::integer, "auto",
              "Messages that a queue pair may have under way; auto is 128, or 1 for write_lat",
              "1..15000"},
             {"qps", Type::integer, "1", "Queue pairs", "1..16384"},
             {"src", Type::integer, "auto", "The client; auto is the first host", "0.."},
             {"dst", Type::integer, "auto",
              "The server; auto is the first other host on the client's rail", "0.."},
             {"post", Type::time, "0ns",
              "The CPU's time to post a write, which caps the message rate", "0..1ms"},
             {"host_latency", Type::time, "0ns",
              "Between a CPU and the wire, in either direction: PCIe and the NIC", "0..1ms"},
         },
     .outputs = {{"bandwidth_bps", Unit::bits_per_second, "Rate of user data under write_bw",
                  OutputKind::distribution},
                 {"messages_per_s", Unit::per_second, "Message rate under write_bw",
                  OutputKind::figure},
                 {"latency_ps", Unit::picoseconds, "Half the round trip under write_lat",
                  OutputKind::distribution},
                 {"message_bytes", Unit::bytes, "Size of each write", OutputKind::figure},
                 {"messages", Unit::none, "Writes that were timed", OutputKind::figure}}},
    make};

}  // namespace
}  // namespace netweave
