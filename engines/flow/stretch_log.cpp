#include "engines/flow/stretch_log.hpp"

#include <algorithm>
#include <cmath>

namespace netweave {

void StretchLog::add(StrandId id, std::span<const Time> begun) {
  const Strand& strand = strands_[id];
  const Transfer& transfer = *strand.transfer;
  if (strand.is_zoomed || transfer.meets_outage() || transfer.payloads.empty()) return;
  const Time now = strands_.now();
  Entry entry{.call = transfer.is_call() ? &transfer : nullptr,
              .workload = transfer.workload,
              .message = transfer.payloads.front(),
              .delay = transfer.footprint.delay,
              .begun = std::vector(transfer.is_call() ? transfer.recipe->plan->shape.ranks() : 1,
                                   now - start_),
              .first_progress = strand.progress_at(now)};
  std::ranges::transform(begun, entry.begun.begin(),
                         [this](Time time) { return std::max<Time>(0, time - start_); });
  open_[id] = entries_.size();
  entries_.push_back(std::move(entry));
}

void StretchLog::end(StrandId id) {
  if (const auto node = open_.extract(id)) close(id, entries_[node.mapped()]);
}

// A part of a transfer has the whole of its fixed cost once it runs by itself.
void StretchLog::close(StrandId id, Entry& entry) {
  const Strand& strand = strands_[id];
  entry.share = strand.progress_at(strands_.now()) - entry.first_progress;
  entry.time = static_cast<double>(strands_.now() - start_ - std::ranges::max(entry.begun)) +
               ((1 - entry.share) * strand.cost.fixed) + strand.delay;
  hops_of_closed_ += entry.share * strand.transfer->footprint.hops;
}

double StretchLog::hops() const {
  double hops = hops_of_closed_;
  for (const auto& [id, index] : open_) {
    hops += (strands_[id].progress_at(strands_.now()) - entries_[index].first_progress) *
            strands_[id].transfer->footprint.hops;
  }
  return hops;
}

double StretchLog::hop_rate(const Strands& strands) {
  double rate = 0;
  for (const StrandId id : strands.all())
    rate += strands[id].speed * strands[id].transfer->footprint.hops;
  return rate;
}

Comparisons StretchLog::repeat_as_packets(Trials& trials) {
  for (const auto& [id, index] : open_) close(id, entries_[index]);
  std::map<std::pair<std::uint32_t, GroupId>, Sequence> of_groups;
  std::map<ConnectionId, Sequence> of_connections;
  std::vector<Recipe> recipes(entries_.size());
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    Entry& entry = entries_[index];
    if (entry.share <= 0) continue;
    if (entry.call == nullptr) {
      of_connections[entry.message.connection].entries.push_back(index);
      continue;
    }
    if (entry.share < 0.99 * least_share_of(*entry.call)) continue;
    auto [recipe, share] = cut_down(*entry.call, entry.share);
    if (share > 1.1 * entry.share) continue;
    entry.time *= share / entry.share;
    recipes[index] = std::move(recipe);
    of_groups[{entry.workload, entry.call->group.id}].entries.push_back(index);
  }

  Testbed::Traffic traffic;
  std::vector<Sequence*> actors;
  for (auto& [key, series] : of_groups) {
    traffic.groups.push_back(entries_[series.entries.front()].call->group);
    actors.push_back(&series);
  }
  for (auto& [connection, series] : of_connections) {
    traffic.connections.push_back(connection);
    actors.push_back(&series);
  }
  if (actors.empty()) return {};
  const std::unique_ptr<Testbed> testbed = trials.frozen(traffic);
  for (const ConnectionId connection : traffic.connections) testbed->add_stream(connection);
  std::int64_t endings = 0;
  for (std::uint32_t actor = 0; actor < actors.size(); ++actor) {
    for (const std::size_t index : actors[actor]->entries) {
      const Entry& entry = entries_[index];
      actors[actor]->ends.resize(entry.begun.size());
      endings += std::ssize(entry.begun);
      if (entry.call == nullptr) {
        const auto bytes = static_cast<double>(entry.message.framed());
        testbed->send(actor, {entry.begun.front(), std::llround(entry.share * bytes)});
        continue;
      }
      for (Rank rank = 0; rank < entry.begun.size(); ++rank)
        testbed->call(actor, rank, recipes[index], entry.begun[rank]);
    }
  }
  for (const Outcome& outcome : trials.finish(*testbed, endings)) {
    if (outcome.kind != Outcome::Kind::acknowledged)
      actors[outcome.actor]->ends[outcome.rank].push_back(outcome.time);
  }

  Comparisons comparisons;
  for (const Sequence* series : actors) compare(*series, comparisons);
  return comparisons;
}

void StretchLog::compare(const Sequence& series, Comparisons& comparisons) const {
  for (std::size_t turn = 0; turn < series.entries.size(); ++turn) {
    const Entry& entry = entries_[series.entries[turn]];
    // A message's time includes its delay, without which a short one would have almost none.
    const Time delay = entry.call == nullptr ? std::llround(entry.delay) : 0;
    Time last_start = 0;
    Time last_end = 0;
    for (Rank rank = 0; rank < entry.begun.size(); ++rank) {
      const std::vector<Time>& ends = series.ends[rank];
      last_start =
          std::max({last_start, entry.begun[rank], turn == 0 ? 0 : ends[turn - 1] - delay});
      last_end = std::max(last_end, ends[turn]);
    }
    Encounter::Times& times = comparisons[entry.workload];
    times.as_packets += static_cast<double>(last_end - last_start);
    times.as_fluid += entry.time + static_cast<double>(delay);
  }
}

}  // namespace netweave
