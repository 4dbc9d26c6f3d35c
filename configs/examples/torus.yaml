# An all-to-all on a lossless 4x4x4 torus, in dimension order over two virtual channels.
name: torus
extends: roce-400g
topology: {kind: torus, dims: [4, 4, 4], link: {delay: 100ns}}
switch: {flow_control: credit}
workloads:
  - {kind: collective, op: all_to_all, size: 2MiB}
