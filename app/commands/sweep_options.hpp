#pragma once

#include <string>
#include <vector>

#include "app/commands/command.hpp"

// The options of the commands that run a sweep: sweep, study and tune.
namespace netweave {

// The command's `own`, followed by those that say how runs are done on one machine.
std::vector<Option> with_run_options(std::vector<Option> own);
// The same, followed by those that say which runs are done, and where.
std::vector<Option> with_cluster_options(std::vector<Option> own);

// Throws an InputError for options that do not go together.
void check_cluster_options(const Arguments& arguments);

// Those of the named options that were given, as words for another command line.
std::vector<std::string> option_words(const Arguments& arguments,
                                      const std::vector<std::string>& names);
// The same for an operand, which must not look like an option.
std::string operand_word(const std::string& operand);

}  // namespace netweave
