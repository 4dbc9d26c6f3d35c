# Each host of a fat-tree sprays one flow to another. --set topology.k=16 gives 1,024 hosts.
name: permutation
extends: uec-400g
topology: {kind: fat_tree, k: 8}
workloads:
  - {kind: permutation, size: 2MB}
