#include "net/circuits/apportionment.hpp"

namespace netweave {
namespace {

CircuitSchedule make_uniform_mesh(const Settings& settings, const CircuitSite& site) {
  refuse_torus(settings, site);
  Apportionment ports(site.blocks, site.ports);
  ports.fill_evenly();
  return {{{0, ports.circuits()}}};
}

const Registration<CircuitsMaker> uniform_circuits{
    {.category = "circuits",
     .kind = "uniform",
     .help = "A fixed mesh, with as nearly the same number of circuits between each two blocks as "
             "the ports allow."},
    make_uniform_mesh};

}  // namespace
}  // namespace netweave
