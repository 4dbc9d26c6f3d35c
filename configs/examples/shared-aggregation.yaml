# Four jobs share the 64 aggregation slots of each leaf, as in ATP. Each finds most of them free,
# since the jobs start at different times; the more they overlap, the more their packets collide.
# For a fixed split of the same slots, use
# --set 'switch.aggregation={kind: switchml, slots: 16, trees: 4}'.
name: shared-aggregation
extends: roce-100g
topology: {kind: leaf_spine, leaves: 2, hosts_per_leaf: 8, spines: 4}
switch:
  aggregation: {kind: atp, slots: 64, payload: 1000B}
workloads:
  - {kind: collective, op: all_reduce, size: 4MiB, algorithm: sharp, hosts: [0, 1, 8, 9]}
  - {kind: collective, op: all_reduce, size: 4MiB, algorithm: sharp, hosts: [2, 3, 10, 11], start: 600us}
  - {kind: collective, op: all_reduce, size: 4MiB, algorithm: sharp, hosts: [4, 5, 12, 13], start: 1.2ms}
  - {kind: collective, op: all_reduce, size: 4MiB, algorithm: sharp, hosts: [6, 7, 14, 15], start: 1.8ms}
