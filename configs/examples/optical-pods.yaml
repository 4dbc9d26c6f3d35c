# Four pods are joined by circuits, as in Jupiter. The first job, on two pods, gets nearly all their
# ports. The circuits are set again for the second job, on all four, and the new ones are dark for
# 100 us. Try --set topology.circuits.kind=uniform.
name: optical-pods
extends: dgx-h100-roce
topology:
  kind: optical_pods
  servers: 4
  servers_per_pod: 1
  servers_per_leaf: 1
  circuits: {dark: 100us}
workloads:
  - {name: first, kind: collective, op: all_to_all, size: 8MiB, ranks: 16}
  - {name: second, kind: collective, op: all_to_all, size: 8MiB, start: 1ms}
