#include "core/kernel/kernel.hpp"

#include <algorithm>
#include <deque>
#include <set>
#include <stdexcept>

#include "tests/core/toy_model.hpp"
#include "tests/support/catch.hpp"

namespace netweave::test {
namespace {

// The textbook scheduler: one heap of all events, on one thread, with no windows or processes.
class SingleHeap {
 public:
  explicit SingleHeap(const ToyWorld& world) {
    const ToyScheduler scheduler{[this](const ToyEvent& event) { schedule(event); }};
    for (NodeId id = 0; id < world.nodes(); ++id) toys.emplace_back(world, id, scheduler).start();
  }

  void schedule(const ToyEvent& event) {
    heap_.push_back(event);
    std::ranges::push_heap(heap_, std::greater{});
  }

  void advance(Time limit) {
    for (; next_time() < limit; ++events) {
      std::ranges::pop_heap(heap_, std::greater{});
      const ToyEvent event = heap_.back();
      heap_.pop_back();
      if (event.is_arrival) last_arrival = event.time;
      toys[event.node].handle(event);
    }
  }

  [[nodiscard]] Time next_time() const { return heap_.empty() ? kForever : heap_.front().time; }

  [[nodiscard]] std::multiset<std::uint64_t> pending_payloads() const {
    std::multiset<std::uint64_t> payloads;
    for (const ToyEvent& event : heap_) {
      if (event.is_arrival) payloads.insert(event.payload);
    }
    return payloads;
  }

  std::deque<Toy> toys;
  std::int64_t events = 0;
  Time last_arrival = 0;

 private:
  std::vector<ToyEvent> heap_;
};

class ToyNode : public Node {
 public:
  ToyNode(const ToyWorld& world, NodeId id)
      : Node(id),
        toy(world, id, {[this](const ToyEvent& event) { schedule(event); }}),
        partition_(world.partition) {}

  [[nodiscard]] std::size_t port_count() const override { return Toy::kPorts; }
  void on_start() override { toy.start(); }
  void on_timer(Time now, std::uint8_t kind, std::uint32_t index) override {
    if (kind == kPortTimer && index < Toy::kPorts) --port_timers_[index];
    toy.handle({.time = now, .rank = kind, .index = index, .node = id()});
  }
  void on_arrival(Arrival& arrival) override {
    toy.handle({arrival.time, true, arrival.tie_rank(), 0, arrival.node, arrival.port, arrival.lead,
                arrival.as<std::uint64_t>()});
  }

  void schedule(const ToyEvent& event) {
    if (event.is_arrival) {
      post(partition_.process_of[event.node], event.node, event.port, {event.time, event.lead})
          .store(event.payload);
    } else if (event.rank == kPortTimer && event.index < Toy::kPorts &&
               port_timers_[event.index]++ == 0) {
      set_port_timer(event.time, static_cast<PortId>(event.index));
    } else {
      set_timer(event.time, static_cast<std::uint8_t>(event.rank), event.index);
    }
  }

  Toy toy;

 private:
  const Partition& partition_;
  std::array<int, Toy::kPorts> port_timers_{};  // pending
};

template <class SomeNode>
std::vector<Node*> addresses_of(std::deque<SomeNode>& nodes) {
  std::vector<Node*> addresses;
  addresses.reserve(nodes.size());
  for (Node& node : nodes) addresses.push_back(&node);
  return addresses;
}

std::deque<ToyNode> toy_nodes(const ToyWorld& world) {
  std::deque<ToyNode> nodes;
  for (NodeId id = 0; id < world.nodes(); ++id) nodes.emplace_back(world, id);
  return nodes;
}

// Runs one world on the kernel and on the single heap, and compares the two at every pause.
class Comparison {
 public:
  Comparison(const ToyWorld& world, int threads)
      : world_(world),
        reference_(world),
        nodes_(toy_nodes(world)),
        kernel(addresses_of(nodes_), world.partition, threads) {}

  Time advance(Time limit) {
    reference_.advance(limit);
    for (bool is_done = false; !is_done;) is_done = kernel.advance(limit);
    compare_at(limit);
    return paused_at_ = limit;
  }

  void set_timer_from_outside(const ToyEvent& timer) {
    reference_.schedule(timer);
    nodes_[timer.node].schedule(timer);
    kernel.note_new_timer(world_.partition.process_of[timer.node]);
    REQUIRE(kernel.next_time() <= timer.time);
  }

  void finish() {
    advance(kForever);
    REQUIRE(kernel.events() >= world_.nodes());
    for (NodeId id = 0; id < world_.nodes(); ++id) {
      CAPTURE(id);
      const bool saw_the_same = nodes_[id].toy.seen == reference_.toys[id].seen;
      REQUIRE(saw_the_same);
    }
  }

 private:
  void compare_at(Time reached) const {
    CAPTURE(reached);
    REQUIRE(kernel.events() == reference_.events);
    REQUIRE(kernel.last_arrival() == reference_.last_arrival);
    REQUIRE(kernel.next_time() >= reached);
    REQUIRE(kernel.next_time() <= reference_.next_time());
    std::multiset<std::uint64_t> pending;
    kernel.for_each_pending(
        [&](const Arrival& arrival) { pending.insert(arrival.as<std::uint64_t>()); });
    REQUIRE((pending == reference_.pending_payloads()));
    REQUIRE(std::ranges::all_of(nodes_, [&](const ToyNode& node) {
      const std::vector<ToyEvent>& seen = node.toy.seen;
      return seen.empty() || seen.back().time < paused_at_ ||
             kernel.has_run_since(world_.partition.process_of[node.id()], paused_at_);
    }));
  }

  const ToyWorld& world_;
  SingleHeap reference_;
  std::deque<ToyNode> nodes_;
  Time paused_at_ = 0;

 public:
  Kernel kernel;  // last, since it starts the nodes and must not outlive them
};

template <class T>
T one_of(Random& random, std::initializer_list<T> choices) {
  return choices.begin()[random.below(static_cast<std::uint32_t>(choices.size()))];
}

// Each node joins the process of the one before it with the chance `grouping`.
Partition random_partition(Random& random, NodeId nodes, double grouping, Time lookahead) {
  Partition partition{.lookahead = lookahead};
  // Crowding them leaves some threads with no process of their own.
  const double spread = one_of(random, {1.0, 1.0, 0.3});
  for (NodeId id = 0; id < nodes; ++id) {
    if (id == 0 || !random.chance(grouping))
      partition.position.push_back(spread * random.uniform());
    partition.process_of.push_back(static_cast<ProcessId>(partition.position.size() - 1));
  }
  return partition;
}

ToyWorld small_world(std::uint64_t seed, Time lookahead) {
  Random random(seed, lookahead, "small world");
  const bool is_one_process = lookahead == kForever;
  const Time delay = is_one_process ? 3 * ArrivalSorter::kLongestWindow : lookahead;
  const double grouping = is_one_process ? 1 : one_of(random, {0.0, 0.3, 0.7});
  return {.seed = seed,
          .partition = random_partition(random, 2 + random.below(14), grouping, lookahead),
          .usual_delay = delay,
          .grain = one_of<Time>(random, {1, 1 + (delay / 4), delay}),
          .first_timers = one_of(random, {1, 3, 12}),
          .bursts = 2,
          .most_events = 25,
          .incast = one_of(random, {0.0, 0.5}),
          .far = one_of(random, {0.0, 0.1, 0.4})};
}

// Its windows hold enough events for the threads to wake and to take each other's processes, and
// node 0 gets enough arrivals for each of the sorter's methods. Between its bursts the threads
// rest.
ToyWorld busy_world(std::uint64_t seed) {
  Random random(seed, 0, "busy world");
  constexpr Time kLookahead = 1000;
  return {.seed = seed,
          .partition = random_partition(random, 300, seed % 2 == 0 ? 0 : 0.2, kLookahead),
          .usual_delay = kLookahead,
          .grain = seed % 3 == 0 ? kLookahead / 2 : 1,
          .first_timers = 10,
          .bursts = 2,
          .most_events = 40,
          .incast = 0.08,
          .far = 0.02};
}

// Gives the world two phases, with delays at which they take turns.
ToyWorld with_phases(ToyWorld world) {
  Random random(world.seed, 0, "phases");
  Phases& phases = world.partition.phases;
  for (std::size_t each = 0; each < world.partition.position.size(); ++each)
    phases.of_process.push_back(static_cast<std::uint8_t>(random.below(kPhases)));
  for (unsigned from = 0; from < kPhases; ++from) {
    phases.lookahead[from][from] = world.usual_delay * one_of(random, {2, 3, 9});
    phases.lookahead[from][from ^ 1U] = world.usual_delay * one_of(random, {1, 1, 4});
  }
  REQUIRE(WindowRule(world.partition).has_phases());
  return world;
}

// Pauses at random times, some of them equal, and sets timers from outside in some of the pauses.
void advance_in_pieces(Comparison& run, const ToyWorld& world) {
  Random random(world.seed, 0, "pieces");
  Time now = 0;
  for (int piece = 0; piece < 30; ++piece) {
    const Time longest = one_of<Time>(random, {1, world.usual_delay, 10 * world.usual_delay});
    now = run.advance(now + static_cast<Time>(random.bits() % (longest + 1)));
    while (random.chance(0.4)) {
      const Time wait = one_of<Time>(random, {0, 1, world.usual_delay, 7 * world.usual_delay});
      run.set_timer_from_outside({.time = now + wait, .node = random.below(world.nodes())});
    }
  }
}

// A node whose timer goes off at times 0 to `ticks` - 1.
class Clock : public Node {
 public:
  Clock(NodeId id, Time ticks) : Node(id), ticks_(ticks) {}

  void on_start() override { set_timer(0, 0, 0); }
  void on_arrival(Arrival& /*arrival*/) override {}
  void on_timer(Time now, std::uint8_t /*kind*/, std::uint32_t /*index*/) override {
    if (now == fails_at) throw std::runtime_error("the clock broke");
    ran_on = std::this_thread::get_id();
    if (now + 1 < ticks_) set_timer(now + 1, 0, 0);
  }

  Time fails_at = kNever;
  std::thread::id ran_on;

 private:
  Time ticks_;
};

// With two threads, the second clock belongs to the one that the kernel starts.
struct TwoClocks {
  TwoClocks(Time ticks, Time lookahead) : partition{{0, 1}, {0, 0.5}, lookahead} {
    for (NodeId id = 0; id < 2; ++id) clocks.emplace_back(id, ticks);
  }

  Partition partition;
  std::deque<Clock> clocks;
};

// The last two are longer than the longest window, and kForever is that of a single process.
constexpr std::array<Time, 6> kLookaheads{1, 2, 37, 100'000, (Time{1} << 25) + 1, kForever};

}  // namespace

TEST_CASE("the kernel gives each node the events that a single heap would", "[kernel]") {
  const int threads = GENERATE(1, 2, 3, 5);
  const Time lookahead = GENERATE(from_range(kLookaheads));
  const int seed = GENERATE(range(0, 6));
  CAPTURE(threads, lookahead, seed);
  const ToyWorld world = small_world(seed + (10 * threads), lookahead);
  Comparison(world, threads).finish();
}

TEST_CASE("the kernel can advance in pieces and notice timers from outside", "[kernel]") {
  const int threads = GENERATE(1, 2, 4);
  const Time lookahead = GENERATE(from_range(kLookaheads));
  const int seed = GENERATE(range(0, 6));
  CAPTURE(threads, lookahead, seed);
  const ToyWorld world = small_world(100 + seed + (10 * threads), lookahead);
  Comparison run(world, threads);
  if (seed % 3 == 0) run.kernel.let_threads_sleep();
  advance_in_pieces(run, world);
  run.finish();
}

TEST_CASE("threads that share out, leave and rejoin busy windows change no event", "[kernel]") {
  const int threads = GENERATE(2, 3, 4);
  const bool spares_threads = GENERATE(false, true);
  CAPTURE(threads, spares_threads);
  const ToyWorld world = busy_world(threads + (spares_threads ? 3 : 0));
  Comparison run(world, threads);
  if (spares_threads) run.kernel.let_threads_sleep();
  if (threads != 2) advance_in_pieces(run, world);
  run.finish();
}

TEST_CASE("phases that take turns change no event", "[kernel]") {
  const int threads = GENERATE(1, 2, 3);
  const Time lookahead = GENERATE(1, 37, 100'000);
  const int seed = GENERATE(range(0, 8));
  CAPTURE(threads, lookahead, seed);
  const ToyWorld world = with_phases(small_world(200 + seed + (10 * threads), lookahead));
  Comparison run(world, threads);
  if (seed % 2 == 0) advance_in_pieces(run, world);
  run.finish();
}

TEST_CASE("phases are level whenever a busy advance returns", "[kernel]") {
  const ToyWorld world = with_phases(busy_world(GENERATE(7, 8)));
  Comparison run(world, 2);
  run.kernel.let_threads_sleep();
  int returns = 0;
  for (; !run.kernel.advance(kForever); ++returns) run.advance(run.kernel.next_time());
  CHECK(returns > 0);
  run.finish();
}

TEST_CASE("a phase's window lasts for the way to the other phase and back", "[kernel]") {
  const WindowRule rule({{0, 1}, {0, 0}, 50, {{0, 1}, {{{kForever, 750}, {50, kForever}}}}});
  PhaseTimes next{0, 0};
  for (const auto& [phase, end] : {std::pair(0U, 50), {1, 800}, {0, 850}, {1, 1600}}) {
    const Window window = rule.window(next, kForever);
    CHECK(window.phase == phase);
    CHECK((next[phase] = window.end) == end);
  }
}

TEST_CASE("port timers refuse a time that does not fit their keys", "[kernel]") {
  PortTimers timers;
  timers.add_ports(7, 3);
  constexpr Time kLate = 1000 * kSecond;
  REQUIRE(timers.set(2, 5));
  CHECK_FALSE(timers.set(1, kLate));
  timers.fire_first([](Time now, std::uint32_t slot) { CHECK((now == 5 && slot == 2)); });
  CHECK(timers.next_time() == kForever);
  REQUIRE(timers.set(1, kLate));
  CHECK_FALSE(timers.set(0, kLate - 1));
  CHECK(timers.first() == Timer{kLate, 7, 0, 1});
}

TEST_CASE("spared threads leave light windows to the caller", "[kernel]") {
  const bool spares_threads = GENERATE(false, true);
  TwoClocks two(100, 10);
  Kernel kernel(addresses_of(two.clocks), two.partition, 2);
  if (spares_threads) kernel.let_threads_sleep();
  REQUIRE(kernel.advance(kForever));
  CHECK((two.clocks[1].ran_on == std::this_thread::get_id()) == spares_threads);
}

TEST_CASE("a long advance returns between windows for progress reports", "[kernel]") {
  constexpr Time kTicks = 300'000;
  TwoClocks two(kTicks, 10'000);
  Kernel kernel(addresses_of(two.clocks), two.partition, GENERATE(1, 2));
  REQUIRE_FALSE(kernel.advance(kForever));
  CHECK(kernel.events() == 2 * kernel.next_time());
  REQUIRE(kernel.advance(kForever));
  CHECK(kernel.events() == 2 * kTicks);
}

TEST_CASE("an exception on any thread ends the advance with its window", "[kernel]") {
  const int broken = GENERATE(0, 1);
  TwoClocks two(1000, 10);
  two.clocks[broken].fails_at = 25;
  Kernel kernel(addresses_of(two.clocks), two.partition, 2);
  CHECK_THROWS_WITH(kernel.advance(kForever), "the clock broke");
  CHECK(kernel.events() <= 25 + 30);
}

TEST_CASE("tie ranks tell all ports apart, and put each of a few last about equally often",
          "[kernel]") {
  const auto rank_of = [](Time time, int port) {
    Arrival arrival{};
    arrival.time = time;
    arrival.port = static_cast<PortId>(port);
    return arrival.tie_rank();
  };
  std::vector<bool> is_taken(1U << 16U);
  for (int port = 0; port < std::ssize(is_taken); ++port) is_taken[rank_of(83'840, port)] = true;
  CHECK(std::ranges::count(is_taken, false) == 0);

  constexpr std::array kPorts{0, 1, 2, 3, 4, 5, 6, 7};
  std::array<int, kPorts.size()> times_last{};
  for (Time packet = 0; packet < 8000; ++packet) {
    ++times_last[std::ranges::max(kPorts, {},
                                  [&](int port) { return rank_of(packet * 83'840, port); })];
  }
  // A fair draw gives 1,000 each, with a standard deviation of 30.
  CHECK(std::ranges::min(times_last) > 850);
  CHECK(std::ranges::max(times_last) < 1150);
}

}  // namespace netweave::test
