# Four pods are joined by circuits, as in Jupiter. The first job, on two pods, gets nearly all their
# ports, and takes half as long as on the fixed mesh of --set topology.circuits.kind=uniform. The
# circuits are set again for the second job, on all four, which pays for their dark time.
name: optical-pods
extends: [dgx-h100-roce, uec-400g]
topology:
  kind: optical_pods
  servers: 4
  servers_per_pod: 1
  servers_per_leaf: 1
  circuits: {dark: 100us}
workloads:
  - {name: first, kind: collective, op: all_to_all, size: 32MiB, ranks: 16}
  - {name: second, kind: collective, op: all_to_all, size: 32MiB, start: 2ms}
