#include "workloads/jobs/job_run.hpp"

namespace netweave {

TaskId RankRun::id_of_wait(const Task& task) {
  const auto known = std::ranges::find_if(wait_tasks, [&](const Task& other) {
    return other.kind == task.kind && other.target == task.target &&
           other.parallelism == task.parallelism;
  });
  const auto id = static_cast<TaskId>(known - wait_tasks.begin());
  if (known == wait_tasks.end()) wait_tasks.push_back(task);
  return id;
}

bool RankRun::add_span(const Span& span) {
  has_lost_spans |= spans.size() == most_spans;
  if (!has_lost_spans) spans.push_back(span);
  return !has_lost_spans;
}

void RankRun::add_pass_span(const Task& task, Time begun, Time ended) {
  if (add_span({begun, ended, 0, static_cast<TaskId>(span_tasks.size())}))
    span_tasks.push_back(task);
}

void JobRun::post_envelope(std::uint32_t route, const Envelope& envelope) {
  const HostId to = job.roles[routes[route].to].host;
  if (split.is_here(to)) {
    routes[route].add_envelope(envelope);
  } else {
    split.tell(to, envelope_channel, [&](Packer& out) { out(route, envelope); });
  }
}

void JobRun::split_among(const Split& given) {
  split = given;
  envelope_channel = split.open_channel([this](Unpacker& in) {
    MessageRoute& route = routes.at(in.take<std::uint32_t>());
    route.add_envelope(in.take<Envelope>());
  });
}

void JobRun::gather() {
  const auto transfer = [](RankRun& rank, auto& archive) {
    archive(rank.computed_until, rank.counter, rank.waits, rank.calls, rank.has_started,
            rank.has_lost_spans, rank.steps, rank.marks, rank.spans, rank.wait_tasks,
            rank.span_tasks);
  };
  split.ranks().gather_in_turn(
      [&](Packer& out) {
        for (Rank rank = 0; rank < ranks.size(); ++rank) {
          if (!split.is_here(job.roles[rank].host)) continue;
          out(rank);
          transfer(ranks[rank], out);
        }
      },
      [&](Unpacker& in) {
        while (!in.at_end()) transfer(ranks.at(in.take<Rank>()), in);
      });
}

void JobRun::count_spare_messages() {
  if (!has_wildcards) return;
  for (Rank rank = 0; rank < ranks.size(); ++rank) {
    for (const Task& task : tasks_of(rank)) {
      if (task.kind == Task::Kind::send) {
        ranks[peer_of(rank, task.target)].spare[{rank, task.detail}] += job.iterations;
      } else if (task.kind == Task::Kind::receive && task.detail != kAnyTag) {
        ranks[rank].spare[{peer_of(rank, task.target), task.detail}] -= job.iterations;
      }
    }
  }
}

}  // namespace netweave
