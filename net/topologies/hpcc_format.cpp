#include "net/topologies/link_list.hpp"

namespace netweave {
namespace {

void take_fabric(LinkList& words, const Settings& topology, Blueprint& plan) {
  const std::int64_t nodes = words.take_count();
  const std::int64_t switches = words.take_count();
  const std::int64_t cables = words.take_count();
  words.start(plan, topology, nodes, switches, cables);
  words.take_switches(plan, switches, "switch");
  words.take_cables(plan, cables);
}

Blueprint read(const Settings& /*format*/, const Settings& topology, const TextFile& file) {
  return LinkList(file).read(topology, take_fabric);
}

const Registration<TopologyReader> registration{
    {.category = "topology_format",
     .kind = "hpcc",
     .help = "HPCC's ns-3: 'nodes switches links', the switch ids, then 'a b rate delay loss'."},
    read};

}  // namespace
}  // namespace netweave
