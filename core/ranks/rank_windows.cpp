#include "core/ranks/rank_windows.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <utility>

namespace netweave {
namespace {

constexpr std::int64_t kEventsOfARankBetweenReturns = 500'000;

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_nsec) * 1e-9);
}

}  // namespace

Partition partition_of_rank(const Partition& whole, const Split& split) {
  const int ranks = split.ranks().count();
  if (ranks == 1) return whole;
  Partition own = whole;
  own.position.clear();
  own.phases.of_process.clear();
  std::vector<ProcessId> renumbered(whole.position.size(), kNoId);
  for (NodeId node = 0; node < whole.process_of.size(); ++node) {
    if (!split.is_here(node)) continue;
    ProcessId& process = renumbered[whole.process_of[node]];
    if (process == kNoId) {
      process = static_cast<ProcessId>(own.position.size());
      own.position.push_back(std::fmod(whole.position[whole.process_of[node]] * ranks, 1));
      if (!whole.phases.of_process.empty())
        own.phases.of_process.push_back(whole.phases.of_process[whole.process_of[node]]);
    }
    own.process_of[node] = process;
  }
  const auto first_outlet = static_cast<ProcessId>(own.position.size());
  own.position.resize(first_outlet + (ranks * kPhases));
  const bool has_phases = !whole.phases.of_process.empty();
  for (unsigned outlet = 0; has_phases && outlet < ranks * kPhases; ++outlet)
    own.phases.of_process.push_back(outlet % kPhases);
  for (NodeId node = 0; node < whole.process_of.size(); ++node) {
    if (split.is_here(node)) continue;
    own.process_of[node] = first_outlet + (split.rank_of(node) * kPhases) +
                           (has_phases ? whole.phases.of_process[whole.process_of[node]] : 0);
  }
  return own;
}

RankWindows::RankWindows(Kernel& kernel, const Partition& partition, Split split, Time lookahead,
                         Attachments& attachments)
    : kernel_(kernel),
      partition_(partition),
      split_(std::move(split)),
      is_alone_(!split_.ranks().are_several()),
      lookahead_(lookahead),
      attachments_(attachments) {}

bool RankWindows::advance(Time limit) {
  if (is_alone_) return kernel_.advance(limit);
  synchronise();
  const Ranks& ranks = split_.ranks();
  WindowCosts& costs = ranks.costs();
  const auto seconds = [&] { return costs.is_timed ? thread_seconds() : 0; };
  const std::int64_t enough = all_.events + (kEventsOfARankBetweenReturns * ranks.count());
  Time reached = 0;
  // Once enough has run, the phase that is behind still has to catch up.
  for (Time until = limit; next_time() < until; until = all_.events < enough ? until : reached) {
    const double start = seconds();
    reached = std::max(reached, run_window(until));
    const double ran = seconds();
    send();
    const double packed = seconds();
    ranks.exchange();
    const double exchanged = seconds();
    receive();
    ++costs.windows;
    costs.running_seconds += ran - start;
    costs.packing_seconds += (packed - ran) + (seconds() - exchanged);
  }
  return next_time() >= limit;
}

Time RankWindows::run_window(Time limit) {
  // Each phase needs an exchange of its own, which a window must grow by half to pay for.
  const WindowRule& rule = kernel_.rule();
  if (rule.has_phases() && 2 * rule.usual_length() / 3 >= lookahead_) {
    const Window window = rule.window(all_.next, limit);
    kernel_.run_window(window);
    return window.end;
  }
  const Time end = std::min(limit, next_time() + lookahead_);
  while (!kernel_.advance(end)) {
  }
  return end;
}

void RankWindows::synchronise() {
  if (is_alone_) return;
  all_.next = {kForever, kForever};
  for (const PhaseTimes& next : split_.ranks().of_all(kernel_.next_times()))
    all_.next = earliest(all_.next, next);
}

// A message holds the arrivals, then one for no node, then the notes and the report.
void RankWindows::send() {
  const Ranks& ranks = split_.ranks();
  Report report{kernel_.next_times(), kernel_.last_arrival(), kernel_.events()};
  report.new_events = report.events - std::exchange(events_reported_, report.events);
  const auto first_outlet =
      static_cast<ProcessId>(partition_.position.size() - (std::size_t{kPhases} * ranks.count()));
  for (int rank = 0; rank < ranks.count(); ++rank) {
    Packer out = ranks.to(rank);
    for (unsigned phase = 0; phase < kPhases; ++phase) {
      const ProcessId outlet = first_outlet + (rank * kPhases) + phase;
      Time& next = report.next[kernel_.rule().phase_of(outlet)];
      kernel_.empty_outlet(outlet, [&](std::span<Arrival> arrivals) {
        for (const Arrival& arrival : arrivals) {
          next = std::min(next, arrival.time);
          out(arrival);
          attachments_.pack(arrival, out);
        }
      });
    }
    out(Arrival{.time = 0, .node = kNoId, .port = 0, .lead = 0, .payload = {}});
    split_.pack_notes(rank, out);
    if (rank != ranks.own()) report.bytes += static_cast<std::int64_t>(out.size() + sizeof(Report));
  }
  for (int rank = 0; rank < ranks.count(); ++rank) ranks.to(rank)(report);
  ranks.costs().events += report.new_events;
  ranks.costs().bytes += report.bytes;
}

void RankWindows::receive() {
  const Ranks& ranks = split_.ranks();
  all_ = {.next = {kForever, kForever}};
  for (int rank = 0; rank < ranks.count(); ++rank) {
    Unpacker in = ranks.from(rank);
    Arrival arrival{};
    for (in(arrival); arrival.node != kNoId; in(arrival)) {
      attachments_.unpack(arrival, in);
      kernel_.add_arrival(partition_.process_of[arrival.node], arrival);
    }
    split_.read_notes(in);
    const auto report = in.take<Report>();
    all_ = {earliest(all_.next, report.next), std::max(all_.last_arrival, report.last_arrival),
            all_.events + report.events, std::max(all_.new_events, report.new_events),
            std::max(all_.bytes, report.bytes)};
  }
  ranks.costs().most_events += all_.new_events;
  ranks.costs().most_bytes += all_.bytes;
}

}  // namespace netweave
