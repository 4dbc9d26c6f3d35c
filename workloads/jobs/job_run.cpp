#include "workloads/jobs/job_run.hpp"

namespace netweave {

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
