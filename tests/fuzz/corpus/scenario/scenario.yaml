extends: roce-100g
topology:
  kind: leaf_spine
  leaves: 2
  hosts_per_leaf: 4
  spines: 2
  link: {rate: 100Gbps, delay: 1us}
switch:
  ecn: {kmin: 100KB, kmax: 400KB, pmax: 0.2}
workloads:
  - {kind: incast, senders: 4, dst: 0, size: 20KB}
