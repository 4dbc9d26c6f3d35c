#include "workloads/jobs/schedule.hpp"

#include "tests/support/catch.hpp"

namespace netweave {
namespace {

TEST_CASE("a schedule drops only the edges that its first stream implies") {
  Program program;
  const TaskId first = program.add(Task::compute(1));
  const TaskId second = program.add(Task::compute(1), {first});
  const TaskId aside = program.add(Task::compute(1).on(kNoStream), {first, second});
  const TaskId third = program.add(Task::compute(1), {second});
  const TaskId last = program.add(Task::join(), {first, aside});

  const Schedule ordered(program, {});
  for (const TaskId id : {second, aside, third}) CHECK(ordered.dependencies(id) == 1);
  CHECK(ordered.dependencies(last) == 2);
  CHECK(ordered.after_end(first).size() == 1);
  CHECK(ordered.after_end(second).size() == 2);
  CHECK(ordered.after_end(aside).front() == last);
  CHECK(ordered.after_end(third).front() == last);

  program.streams_keep_order = false;
  CHECK(Schedule(program, {}).after_end(first).size() == 3);
}

}  // namespace
}  // namespace netweave
