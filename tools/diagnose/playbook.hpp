#pragma once

#include "tools/diagnose/finding.hpp"

namespace netweave::playbook {

struct Verdict {
  std::vector<Finding> findings;   // the most important first
  std::vector<std::string> notes;  // what could not be checked, or was left out
};

Verdict follow_playbook(const Case& run);

}  // namespace netweave::playbook
