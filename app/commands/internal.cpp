#include "app/commands/internal.hpp"

#include <iostream>

#include "app/commands/command.hpp"
#include "core/io/file_guard.hpp"
#include "core/kernel/cores.hpp"
#include "core/quantity.hpp"
#include "core/system/output_file.hpp"
#include "core/system/own_files.hpp"
#include "sim/result/result_file.hpp"
#include "tools/sweep/worker.hpp"

namespace netweave {
namespace {

void guard() {
  for (std::string verb, text;
       std::getline(std::cin, verb, ' ') && std::getline(std::cin, text, '\0');) {
    if (verb == "read") {
      FileGuard::note_input(text);
    } else if (verb == "write") {
      try_output(text);
    } else if (verb == "claim" || verb == "reclaim") {
      claim_own_file(text, verb == "reclaim");
    } else if (verb == "result") {
      claim_own_file(text, !stored_status(text).empty());
    } else if (verb == "keep") {
      keep_if_edited(text, Log());
    } else if (const std::size_t space = text.find(' '); verb == "list") {
      list_as_own(text.substr(space + 1), text.substr(0, space));
    } else {
      throw InputError("the guard has no verb '" + verb + "'");
    }
  }
}

}  // namespace

int answer_python(const std::vector<std::string>& words) {
  if (words == std::vector<std::string>{"cores"}) {
    std::cout << usable_cores() << '\n';
  } else if (words == std::vector<std::string>{"guard"}) {
    guard();
  } else if (words.size() == 2 && words[0] == "sweep-worker") {
    sweep::serve_sweep(static_cast<int>(parse_integer(words[1])));
  } else {
    throw InputError("'netweave internal' serves only the Python package of the same version");
  }
  return kExitSuccess;
}

}  // namespace netweave
