# An all-reduce shares oversubscribed, slightly lossy links with random background flows.
name: shared-fabric
extends: uec-400g
topology: {kind: leaf_spine, leaves: 4, hosts_per_leaf: 4, spines: 2}
workloads:
  - {name: job, kind: collective, op: all_reduce, size: 16MiB, hosts: [0, 4, 8, 12]}
  - name: background
    kind: poisson
    load: 0.2
    sizes: [[1KB, 0], [64KB, 80], [2MB, 100]]
    duration: 500us
faults:
  - {kind: loss, link: [leaf0, spine0], probability: 0.001}
