#include "core/ranks/shared_cores.hpp"

#include <sched.h>
#include <unistd.h>

#include <array>

#include "core/kernel/cores.hpp"

namespace netweave {

int cores_of_rank(const Ranks& ranks) {
  if (!ranks.are_several()) return usable_cores();
  std::array<char, 256> machine{};
  ::gethostname(machine.data(), machine.size() - 1);
  cpu_set_t own{};
  ::sched_getaffinity(0, sizeof(own), &own);
  int sharing = 0;
  for (const auto& [other_machine, other] : ranks.of_all(std::pair(machine, own))) {
    cpu_set_t both{};
    CPU_AND(&both, &own, &other);
    if (other_machine == machine && CPU_COUNT(&both) > 0) ++sharing;
  }
  return std::max(1, usable_cores() / std::max(1, sharing));
}

}  // namespace netweave
