# A permutation on a scheduled fabric that has lost a link. Cells are sprayed over the links that are
# left, so every flow keeps its rate. With roce-400g in its place, flows collide on their one path each.
name: scheduled-fabric
extends: scheduled-400g
topology: {kind: leaf_spine, leaves: 4, hosts_per_leaf: 8, spines: 4, parallel_links: 2}
faults:
  - {kind: link_down, link: [leaf0, spine0], parallel: 0}
workloads:
  - {kind: permutation, size: 8MB}
expect:
  packets.dropped: {max: 0}
  packets.reordered: {max: 0}
