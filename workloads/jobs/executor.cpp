#include "workloads/jobs/executor.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/text.hpp"

namespace netweave {

Executor::Executor(const Program& program, std::vector<Member> members, std::int64_t iterations,
                   Time start, StepTimeline& steps)
    : program_(&program), iterations_(iterations), steps_(&steps), resume_at_(start) {
  groups_.reserve(members.size());
  for (Member& member : members) groups_.push_back({std::move(member)});
}

void Executor::start(Endpoint& endpoint) { run_program(endpoint); }

void Executor::on_wake(Endpoint& endpoint, std::uint32_t /*token*/) {
  is_asleep_ = false;
  run_program(endpoint);
}

void Executor::on_delivered(Endpoint& endpoint, std::uint32_t tag) {
  const auto [group, sender] = group_and_sender(tag);
  group->member.on_delivered(sender);
  run_collectives(endpoint, *group);
  run_program(endpoint);
}

void Executor::on_acknowledged(Endpoint& endpoint, std::uint32_t tag) {
  Group* group = group_and_sender(tag).first;
  group->member.on_acknowledged();
  run_collectives(endpoint, *group);
  run_program(endpoint);
}

std::string Executor::waiting_for() const {
  std::vector<std::string> waits;
  for (const Group& group : groups_) {
    if (group.member.is_busy()) waits.push_back(group.member.waiting_for());
  }
  if (waits.empty()) return is_in_step_ ? "its compute to end" : "its start time";
  return join(waits, "; ");
}

std::pair<Executor::Group*, Rank> Executor::group_and_sender(std::uint32_t tag) {
  for (Group& group : groups_) {
    if (const auto sender = group.member.communicator().sender_of(tag)) return {&group, *sender};
  }
  throw std::logic_error("a message reached a rank outside its group");
}

void Executor::run_program(Endpoint& endpoint) {
  const Time now = endpoint.now();
  while (!finished() && !is_blocked_ && !is_asleep_) {
    if (resume_at_ > now) {
      is_asleep_ = true;
      endpoint.wake_at(resume_at_, 0);
    } else if (!is_in_step_) {
      is_in_step_ = true;
      steps_->begin(iteration_, now);
    } else if (next_task_ < program_->size()) {
      start_task(endpoint, (*program_)[next_task_++]);
    } else if (open_calls_ > 0) {
      return;
    } else if (background_ends_at_ > now) {
      resume_at_ = background_ends_at_;
    } else {
      steps_->end(iteration_++, now);
      is_in_step_ = false;
      next_task_ = 0;
    }
  }
}

void Executor::start_task(Endpoint& endpoint, const Task& task) {
  if (task.kind == Task::Kind::compute) {
    resume_at_ = endpoint.compute_end(task.duration);
    return;
  }
  Group& group = groups_[task.group];
  group.member.note_call(task.call, endpoint.now());
  group.calls.push_back(&task);
  ++open_calls_;
  is_blocked_ = task.kind == Task::Kind::blocking_collective;
  run_collectives(endpoint, group);
}

void Executor::run_collectives(Endpoint& endpoint, Group& group) {
  while (!group.calls.empty()) {
    const Task& task = *group.calls.front();
    if (!group.member.is_busy()) group.member.begin(task.call);
    if (!group.member.advance(endpoint)) return;
    group.calls.pop_front();
    --open_calls_;
    const Time usable_at = endpoint.compute_end(task.duration);
    if (task.kind == Task::Kind::blocking_collective) {
      is_blocked_ = false;
      resume_at_ = usable_at;
    } else {
      background_ends_at_ = std::max(background_ends_at_, usable_at);
    }
  }
}

}  // namespace netweave
