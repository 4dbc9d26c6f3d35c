#pragma once

#include <memory>
#include <vector>

#include "collectives/call.hpp"
#include "workloads/workload.hpp"

// Ranks that compute and communicate: what every trace reader and job generator produces.
namespace netweave {

struct Task {
  enum class Kind : std::uint8_t {
    compute,
    blocking_collective,
    background_collective,  // awaited at the end of the iteration
  };

  Kind kind = Kind::compute;
  // Of compute. For a collective, local work that follows it before its result can be used.
  Time duration = 0;
  Call call = {};
  std::uint32_t group = 0;  // an index into the rank's Role::groups
};

// One iteration of a rank, in order.
using Program = std::vector<Task>;

// Ranks share a program by naming their groups indirectly, as "my data-parallel group".
struct Role {
  HostId host = 0;
  std::uint32_t program = 0;
  // Distinct, and below Job::groups. A group consists of the roles that name it, in their order.
  std::vector<std::uint32_t> groups = {};
};

struct Job {
  std::vector<Program> programs;
  std::vector<Role> roles = {};  // by rank, on distinct hosts
  std::uint32_t groups = 0;
  std::int64_t iterations = 1;
};

// A workload's own parameters, followed by those that `launch` reads.
std::vector<Parameter> with_job_parameters(std::vector<Parameter> own);

// Connects the groups and attaches an executor to each rank's host.
std::unique_ptr<Workload> launch(Job job, const Settings& settings, Network& network);

}  // namespace netweave
