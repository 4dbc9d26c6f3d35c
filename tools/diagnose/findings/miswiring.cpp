// Compares the neighbours that the ports report with the cabling plan.
#include <algorithm>
#include <iterator>

#include "core/format.hpp"
#include "tools/diagnose/finding.hpp"

namespace netweave::playbook {
namespace {

using Cables = std::vector<Design::Cable>;

Cables in_order(Cables cables) {
  for (auto& [one, other] : cables) {
    if (other < one) std::swap(one, other);
  }
  std::ranges::sort(cables);
  return cables;
}

Cables without(const Cables& these, const Cables& those) {
  Cables rest;
  std::ranges::set_difference(these, those, std::back_inserter(rest));
  return rest;
}

std::string listed(const Cables& cables) {
  std::vector<std::string> names;
  for (const auto& [one, other] : cables) names.push_back(fmt::format("{} to {}", one, other));
  return some_of(names);
}

}  // namespace

std::vector<Finding> find_miswiring(const Case& run) {
  const Observations& seen = run.seen;
  if (!seen.design.cables) return {};
  Cables built;
  for (std::size_t port = 0; port < seen.ports.size(); ++port) {
    if (port < seen.ports[port].reverse)
      built.emplace_back(seen.src(port).name, seen.dst(port).name);
  }
  built = in_order(std::move(built));
  const Cables planned = in_order(*seen.design.cables);
  const Cables missing = without(planned, built);
  if (missing.empty()) return {};

  std::vector<std::string> where;
  for (const auto& [one, other] : missing) {
    for (const std::string& name : {one, other}) {
      if (std::ranges::find(where, name) == where.end()) where.push_back(name);
    }
  }
  return {{.kind = "miswiring",
           .precedence = Precedence::fault,
           .weight = 1,
           .where = where,
           .evidence = fmt::format("the plan's cables {} are missing, and {} are there instead",
                                   listed(missing), listed(without(built, planned))),
           .remedy = "Plug the cables in as planned."}};
}

}  // namespace netweave::playbook
