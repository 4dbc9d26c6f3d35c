#include "app/commands/internal.hpp"

#include "app/commands/python_requests.hpp"
#include "core/quantity.hpp"
#include "core/system/process.hpp"
#include "tools/sweep/worker.hpp"

namespace netweave {

int answer_python(const std::vector<std::string>& words) {
  if (words.size() == 2 && words[0] == "answer") {
    catch_signals();  // Python decides when to end, and staged files are then removed
    answer_requests(static_cast<int>(parse_integer(words[1])), {}, Log(), {});
  } else if (words.size() == 2 && words[0] == "sweep-worker") {
    sweep::serve_sweep(static_cast<int>(parse_integer(words[1])));
  } else {
    throw InputError("'netweave internal' serves only the Python package of the same version");
  }
  return kExitSuccess;
}

}  // namespace netweave
