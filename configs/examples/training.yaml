# One iteration of a small transformer on 8 GPUs: pairs share each layer (tensor parallelism), and
# the four pairs reduce their gradients across the spines (data parallelism).
# The trace is made up: 4 layers of width 1,024 on 2,048 tokens, with round compute times.
name: training
extends: roce-400g
topology: {kind: leaf_spine, leaves: 2, hosts_per_leaf: 4, spines: 4}
workloads:
  - {kind: trace, format: aicb, path: small-transformer.txt}
expect:
  steps.finished: 1
  packets.dropped: {max: 0}
