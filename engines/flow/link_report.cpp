#include "engines/flow/link_report.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace netweave {
namespace {

Time least_duration_of(const World& world) {
  Time least = 0;
  for (const WorkloadEntry& entry : world.workloads)
    least = std::max(least, entry.workload->least_duration());
  const Settings stop = world.scenario.section("stop");
  return stop.has("time") ? std::min(least, stop.time("time")) : least;
}

std::map<LinkId, Rate> degraded_throughout(const World& world, Time start, Time end) {
  std::map<LinkId, Rate> rates;
  for (const LinkFault& fault : world.faults.links) {
    if (fault.effect != LinkFault::Effect::degrade || fault.period.from > start ||
        fault.period.until < end)
      continue;
    Rate& rate = rates.try_emplace(fault.link, fault.rate).first->second;
    rate = std::min(rate, fault.rate);
  }
  return rates;
}

LinkTotals difference(LinkTotals after, const LinkTotals& before) {
  for (const auto count :
       {&LinkTotals::tx_bytes, &LinkTotals::drops, &LinkTotals::trims, &LinkTotals::ecn_marks,
        &LinkTotals::pauses, &LinkTotals::link_retries, &LinkTotals::paused})
    after.*count -= before.*count;
  std::ranges::transform(after.drops_by_cause, before.drops_by_cause, after.drops_by_cause.begin(),
                         std::minus{});
  return after;
}

}  // namespace

LinkReport::LinkReport(World& world, Strands& strands, Scheduler& scheduler, RunObserver& observer,
                       std::function<Time()> next_change)
    : world_(world),
      strands_(strands),
      scheduler_(scheduler),
      observer_(observer),
      sampled_(world.plan.topology().links().size()),
      sampler_(
          world.scenario, sampled_.size(), *this, [this](Time end) { return sample(end); },
          [this, next = std::move(next_change)] { return has_backlog_ ? 0 : next(); },
          least_duration_of(world)) {}

std::vector<Bytes> LinkReport::fluid_totals() {
  std::vector<Bytes> totals = strands_.link_totals();
  for (LinkId link = 0; link < least_totals_.size(); ++link)
    totals[link] = std::max(totals[link], least_totals_[link]);
  return totals;
}

LinkSamples LinkReport::sample(Time end) {
  scheduler_.skip_to(end);
  std::vector<Bytes> sent = fluid_totals();
  const auto span = static_cast<double>(end - sampler_.row_start());
  const std::map<LinkId, Rate> degraded = degraded_throughout(world_, sampler_.row_start(), end);
  has_backlog_ = false;
  for (LinkId link = 0; link < sent.size(); ++link) {
    Bytes& bytes = sent[link] = std::max<Bytes>(0, sent[link] - sampled_[link]);
    if (bytes == 0) continue;
    // A call that ends before the fluid had it do so leaves more than a row can hold.
    const auto slow = degraded.find(link);
    const auto rate = static_cast<double>(
        slow != degraded.end() ? slow->second : world_.plan.topology().links()[link].spec.rate);
    if (const Bytes most = std::llround(std::ceil(bytes_in(span, rate)));
        bytes > most && !is_finished_) {
      bytes = most;
      has_backlog_ = true;
    }
    sampled_[link] += bytes;
  }
  const bool is_zooming = zoomed_ && zoomed_->testbed != nullptr;
  const LinkSamples of_packets = is_zooming ? sample_packets(end) : LinkSamples();
  LinkSamples::Cursor packets(of_packets);
  std::span<const LinkId> zoomed;
  if (is_zooming) zoomed = zoomed_->links;
  LinkSamples row;
  for (LinkId link = 0; link < sent.size(); ++link) {
    const bool has_packets = !zoomed.empty() && zoomed.front() == link;
    if (has_packets) zoomed = zoomed.subspan(1);
    row.add(link, has_packets ? packets.move_to(link) : LinkSample{.tx_bytes = sent[link]});
  }
  return row;
}

LinkSamples LinkReport::sample_packets(Time end) {
  Zoomed& zoomed = zoomed_.value();
  LinkSamples row = zoomed.sampler.value().sample(std::max(end, zoomed.testbed->now()));
  LinkSamples::Cursor cursor(row);
  for (std::size_t index = 0; index < zoomed.links.size(); ++index) {
    zoomed.longest_queues[index] =
        std::max(zoomed.longest_queues[index], cursor.move_to(zoomed.links[index]).max_queue_bytes);
  }
  return row;
}

LinkTotals LinkReport::packet_totals(LinkId link, Time now) const {
  Testbed& testbed = *zoomed_.value().testbed;
  return testbed.fabric().totals(world_.plan.topology().links()[link],
                                 std::max(now, testbed.now()));
}

void LinkReport::begin_zoom(Testbed& testbed, const std::vector<bool>& is_zoomed, Time now) {
  sampler_.refine(true, now);
  Zoomed& zoomed = zoomed_.emplace(
      Zoomed{&testbed, LinkSampler(testbed.fabric(), testbed.kernel()), {now, kForever}});
  zoomed.sampler.value().sample(now);
  const std::vector<Bytes> fluid_bytes = strands_.link_totals();
  for (LinkId link = 0; link < is_zoomed.size(); ++link) {
    if (!is_zoomed[link]) continue;
    zoomed.links.push_back(link);
    zoomed.totals.push_back(packet_totals(link, now));
    zoomed.fluid_bytes_before.push_back(fluid_bytes[link]);
    zoomed.sampled_before.push_back(sampled_[link]);
  }
  zoomed.longest_queues.resize(zoomed.links.size());

  // A pause that the warm-up leaves counts as one that begins with the span.
  take_packet_events(now);
  zoomed.events.clear();
  mark_pauses(LinkEventKind::pause, now);
  for (const auto& [link, traffic_class] : zoomed.paused)
    --zoomed.totals[std::ranges::lower_bound(zoomed.links, link) - zoomed.links.begin()].pauses;
}

void LinkReport::take_packet_events(Time until) {
  Zoomed& zoomed = zoomed_.value();
  std::vector<LinkEvent> events;
  zoomed.testbed->fabric().take_events(until, events);
  for (const LinkEvent& event : events) {
    if (!std::ranges::binary_search(zoomed.links, event.link)) continue;
    if (event.kind == LinkEventKind::pause) zoomed.paused.emplace(event.link, event.traffic_class);
    if (event.kind == LinkEventKind::resume) zoomed.paused.erase({event.link, event.traffic_class});
    zoomed.events.push_back(event);
  }
}

void LinkReport::mark_pauses(LinkEventKind kind, Time time) {
  Zoomed& zoomed = zoomed_.value();
  for (const auto& [link, traffic_class] : zoomed.paused)
    zoomed.events.push_back({time, link, kind, traffic_class});
}

// In the span, the packets' bytes take the place of the fluid's.
void LinkReport::end_zoom(Time now, bool ends_pauses) {
  Zoomed& zoomed = zoomed_.value();
  sampler_.refine(false, now);
  sample_packets(now);
  take_packet_events(now);
  if (ends_pauses) mark_pauses(LinkEventKind::resume, now);
  stream_events(now);
  const std::vector<Bytes> fluid_bytes = strands_.link_totals();
  for (std::size_t index = 0; index < zoomed.links.size(); ++index) {
    const LinkId link = zoomed.links[index];
    LinkTotals& totals = zoomed.totals[index];
    totals = difference(packet_totals(link, now), totals);
    totals.max_queue_bytes = zoomed.longest_queues[index];
    sampled_[link] = zoomed.sampled_before[index] + totals.tx_bytes;
    least_totals_[link] = zoomed.fluid_bytes_before[index] + totals.tx_bytes;
    strands_.ledger().adjust(link, least_totals_[link] - fluid_bytes[link]);
  }
  zoomed.span.until = now;
  zoomed.sampler.reset();
  zoomed.testbed = nullptr;
}

void LinkReport::stream_events(Time until) {
  std::vector<LinkEvent> events;
  if (zoomed_ && zoomed_->testbed != nullptr) {
    take_packet_events(until);
    events.swap(zoomed_->events);
  }
  std::vector<LinkEvent> faults;
  world_.fabric.take_events(events.empty() ? until : std::max(until, events.back().time), faults);
  events.insert(events.begin(), faults.begin(), faults.end());
  std::ranges::stable_sort(
      events, {}, [](const LinkEvent& event) { return std::pair(event.time, event.link); });
  if (!events.empty()) observer_.on_events(events);
}

void LinkReport::on_telemetry(const TelemetryRow& row) {
  TelemetryRow marked = row;
  const bool is_zoomed =
      zoomed_ && zoomed_->span.from <= row.start && row.end <= zoomed_->span.until;
  marked.with_packets = is_zoomed ? std::span(zoomed_->links) : std::span<const LinkId>();
  observer_.on_telemetry(marked);
}

void LinkReport::finish(RunRecords& records) {
  is_finished_ = true;
  sampler_.finish(records.sim_time);
  stream_events(records.sim_time);
  for (LinkRow& link : records.links) link.has_packets = false;
  for (std::size_t index = 0; zoomed_ && index < zoomed_->links.size(); ++index) {
    LinkRow& link = records.links[zoomed_->links[index]];
    link.totals = zoomed_->totals[index];
    link.has_packets = true;
  }
  const std::vector<Bytes> totals = fluid_totals();
  for (LinkId link = 0; link < totals.size(); ++link)
    records.links[link].totals.tx_bytes = totals[link];
}

}  // namespace netweave
