#include "workloads/jobs/cast.hpp"

#include <numeric>
#include <set>

namespace netweave {
namespace {

struct Ties {
  explicit Ties(const Program& program) {
    for (const Task& task : program.tasks) {
      if (task.kind == Task::Kind::collective) slots.insert(task.target);
      has_messages |= task.kind == Task::Kind::send || task.kind == Task::Kind::receive;
    }
  }

  std::set<std::uint32_t> slots;
  bool has_messages = false;
  Rank first = kNoId;  // with the program
};

std::uint32_t root_of(std::vector<std::uint32_t>& parents, std::uint32_t group) {
  while (parents[group] != group) group = parents[group] = parents[parents[group]];
  return group;
}

}  // namespace

Cast::Cast(const JobRun& run) : circle_of(run.job.groups.size()) {
  const std::vector<Role>& roles = run.job.roles;
  std::vector<Ties> programs(run.job.programs.begin(), run.job.programs.end());
  std::iota(circle_of.begin(), circle_of.end(), 0U);
  for (Rank rank = 0; rank < roles.size(); ++rank) {
    Ties& ties = programs[roles[rank].program];
    if (ties.first == kNoId || ties.has_messages) {
      ties.first = rank;
      ranks.push_back(rank);
      tasks += static_cast<double>(run.tasks_of(rank).size());
      std::set<std::uint32_t> own;
      for (const std::uint32_t slot : ties.slots) own.insert(roles[rank].groups[slot]);
      groups.emplace_back(own.begin(), own.end());
    }
    stand_in.push_back(ties.first);
    for (const std::uint32_t slot : ties.slots) {
      const std::uint32_t circle = root_of(circle_of, roles[ties.first].groups[slot]);
      circle_of[root_of(circle_of, roles[rank].groups[slot])] = circle;
    }
  }
  for (std::uint32_t group = 0; group < circle_of.size(); ++group)
    circle_of[group] = root_of(circle_of, group);
}

}  // namespace netweave
