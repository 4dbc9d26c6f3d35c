# Sixteen hosts send to one over lossless RoCE. Compare --set transport.cc=none, dcqcn and hpcc.
name: incast
extends: roce-100g
topology: {kind: star, hosts: 17}
workloads:
  - {kind: incast, senders: 16, dst: 0, size: 2MB}
expect:
  packets.dropped: {max: 0}
