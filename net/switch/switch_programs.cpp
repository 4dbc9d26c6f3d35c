// The part of Switch that runs its models' hooks and timers.
#include <algorithm>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "core/same_value.hpp"
#include "net/switch/switch.hpp"

namespace netweave {

// Makes the models that `is_new` names, and has all three follow the plan.
void Switch::make_models(const SwitchModel& model, const SwitchPlan& plan,
                         const std::array<bool, RunningPrograms::kFirstProgram>& is_new) {
  using enum RunningPrograms::User;
  if (is_new[kAdmission]) buffer_.set_admission(model.threshold.create({*this, kAdmission}));
  if (is_new[kMarking]) marking_.set(model.marking({*this, kMarking}));
  if (is_new[kScheduling]) {
    scheduling_.set(model.scheduler({*this, kScheduling}));
    if (WeightedScheduling* usual = scheduling_.usual())
      usual->scheduler = ClassScheduler(model.scheduling, port_count_, used_classes_);
  }
  marks_at_enqueue_ = plan.marks_at_enqueue;
  buffer_.follow(plan);
  if (RedMarking* usual = marking_.usual()) {
    usual->budgets = plan.ports.data();
    usual->random = &random_;
  }

  auto& users = programs_.of_user;
  users[kAdmission] = dynamic_cast<SwitchProgram*>(buffer_.admission());
  users[kMarking] = dynamic_cast<SwitchProgram*>(marking_.get());
  users[kScheduling] = dynamic_cast<SwitchProgram*>(scheduling_.get());
  // The three come last, so that they see where the programs have sent a packet.
  programs_.all.clear();
  for (std::size_t index = 0; index < users.size(); ++index) {
    if (SwitchProgram* user = users.at((index + kFirstProgram) % users.size()))
      programs_.all.push_back(user);
  }
  programs_.all.insert(programs_.all.end(), programs_.observers.begin(), programs_.observers.end());
  choose_paths();
}

void Switch::choose_paths() {
  has_hooks_ = !programs_.all.empty() || tap_ != nullptr;
  is_usual_ = !has_hooks_ && buffer_.has_usual_admission() && marking_.usual() != nullptr &&
              scheduling_.usual() != nullptr;
  steers_ =
      changes_lanes_ || model_.routing.steers || programs_.all.size() > programs_.observers.size();
}

void Switch::add_programs(const TrafficFacts& traffic) {
  if (model_.network.nodes()[id()].server != kNoId) return;
  std::uint32_t user = RunningPrograms::kFirstProgram;
  for (const auto schemes : {std::span(model_.programs), traffic.programs}) {
    for (const ProgramScheme& scheme : schemes) {
      if (user == RunningPrograms::kMostUsers) fail_program("programs", "has too many programs");
      programs_.of_user.at(user) = programs_.owned.emplace_back(scheme({*this, user})).get();
      ++user;
    }
  }
}

void Switch::add_observer(SwitchProgram& observer) {
  programs_.observers.push_back(&observer);
  programs_.all.push_back(&observer);
  choose_paths();
}

void Switch::apply(std::shared_ptr<const Change> change, Time now) {
  programs_.now = now;
  const auto is_replaced = [&](std::uint32_t index) {
    const std::uint32_t user = index >> RunningPrograms::kTokenBits;
    return user < change->is_new.size() && change->is_new.at(user);
  };
  if (has_hooks_) {
    cancel_timers(kProgramTimer, is_replaced);
    std::erase_if(programs_.waiting_timers,
                  [&](const RunningPrograms::Timer& timer) { return is_replaced(timer.index); });
  }
  make_models(change->model, change->plan.value(), change->is_new);
  for (std::size_t user = 0; user < makers_.size(); ++user) {
    if (change->is_new.at(user)) makers_.at(user) = change;
  }
  change_ = std::move(change);
}

Switch::Change::Change(const SwitchModel& before, const Config& keys)
    : model(before.changed(keys)) {
  const auto differs = [&](std::string_view key) {
    return !is_same(*before.settings.config().find(key), *model.settings.config().find(key));
  };
  is_new = {differs("threshold"), differs("ecn"), differs("scheduler")};
}

void Switch::on_start() {
  choose_paths();  // a tap may have been added
  is_derived_ = typeid(*this) != typeid(Switch);
  programs_.has_started = true;
  for (const auto [time, index] : std::exchange(programs_.waiting_timers, {}))
    set_timer(time, kProgramTimer, index);
}

void Switch::fail_program(std::string_view key, std::string_view fault) const {
  model_.settings.fail(key, fmt::format("a model at {} {}, at {}", model_.network.name(id()), fault,
                                        format_time(programs_.now)));
}

Verdict Switch::show_arrival(Visit& visit, Source from, std::span<const PortId> candidates) {
  Packet& packet = visit.packet;
  programs_.now = visit.now;
  programs_.arriving = from;
  // Programs' own packets do not count, or switches could keep each other awake for ever.
  if (packet.kind != PacketKind::feedback && packet.kind != PacketKind::notification) {
    programs_.last_traffic = visit.now;
    // A timer that is set here goes to the kernel, so the list does not grow meanwhile.
    for (const auto [time, index] : programs_.waiting_timers) {
      time <= visit.now ? on_program_timer(visit.now, index)
                        : set_timer(time, kProgramTimer, index);
    }
    programs_.waiting_timers.clear();
  }
  const Packet before = packet;
  const PortId routed = visit.to;
  Verdict verdict = Verdict::forward;
  for (SwitchProgram* program : programs_.all) {
    verdict = program->on_arrival(visit, candidates);
    if (verdict != Verdict::forward) break;
  }
  if (visit.to != routed && std::ranges::count(candidates, visit.to) == 0)
    fail_program("programs", "chose a port that is not among the candidates");
  if (packet.wire_bytes != before.wire_bytes || packet.traffic_class != before.traffic_class)
    fail_program("programs", "changed a packet's size or class");
  if (verdict == Verdict::consume && packet.kind != PacketKind::feedback &&
      packet.kind != PacketKind::notification)
    fail_program("programs", "consumed a host's packet, which it may only drop");
  if (packet.is_marked && !before.is_marked) count_mark(visit.to, packet, visit.now);
  if (verdict == Verdict::held) {
    for (const auto [time, index] : programs_.waiting_timers)
      set_timer(std::max(time, visit.now), kProgramTimer, index);
    programs_.waiting_timers.clear();
  }
  return verdict;
}

void Switch::show(void (SwitchProgram::*hook)(const Visit&), const Visit& visit) {
  const Packet before = visit.packet;
  programs_.now = visit.now;
  for (SwitchProgram* program : programs_.all) (program->*hook)(visit);
  if (visit.packet.wire_bytes != before.wire_bytes ||
      visit.packet.traffic_class != before.traffic_class)
    fail_program("programs", "changed a packet's size or class");
  if (visit.packet.is_marked && !before.is_marked) count_mark(visit.to, visit.packet, visit.now);
}

void Switch::show_enqueue(const Visit& visit) {
  show(&SwitchProgram::on_enqueue, visit);
  if (tap_ != nullptr) tap_->on_enqueue(visit.packet, visit.to, visit.now);
}

void Switch::show_drop(const Visit& visit, DropCause cause) {
  programs_.now = visit.now;
  for (SwitchProgram* program : programs_.all) program->on_drop(visit, cause);
}

void Switch::on_program_timer(Time now, std::uint32_t index) {
  const std::uint32_t user = index >> RunningPrograms::kTokenBits;
  SwitchProgram* program = programs_.of_user.at(user);
  if (program == nullptr) return;
  programs_.now = now;
  const Time last_timer = std::exchange(programs_.last_timer.at(user), now);
  programs_.keeps_timers_waiting = store_.size() == 0 && programs_.last_traffic < last_timer;
  program->on_timer(now, index & ((1U << RunningPrograms::kTokenBits) - 1));
  programs_.keeps_timers_waiting = false;
}

void Switch::expect_program_output() {
  if (!programs_.has_started) fail_program("programs", "sent a packet before the run; set a timer");
  if (!std::exchange(programs_.has_output_timer, true)) set_timer(programs_.now, kProgramOutput, 0);
}

void Switch::send_program_output(Time now) {
  while (!programs_.output.empty()) {
    PacketStore::Slot slot = store_.pop_front(programs_.output);
    Packet& packet = slot.packet;
    if (slot.from.port != kOwnPort) {
      if (slot.bound.has_buffer || admit_released(packet, slot.from, slot.bound.to, now))
        queue_admitted(packet, slot.from, slot.bound.to, now);
      continue;
    }
    const std::span<const PortId> candidates = routes_.next_hops(id(), packet.dst);
    if (candidates.empty()) {
      if (tap_ != nullptr) tap_->on_drop(packet, 0, DropCause::no_route, now);
      drop(0, packet, DropCause::no_route);
      continue;
    }
    const PortId to =
        candidates.size() > 1 ? policy_->choose(packet, candidates, now) : candidates.front();
    originate(packet, slot.from, to, {now, 0});
  }
  programs_.has_output_timer = false;
}

}  // namespace netweave
