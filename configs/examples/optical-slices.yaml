# Three cubes of 4x4x4, as in TPU v4. One job gets a 4x4x8 torus, and another a 4x4x4 one.
name: optical-slices
extends: roce-400g
topology: {kind: optical_torus, cubes: 3, link: {length: 1m}, circuits: {link: {length: 20m}}}
switch: {flow_control: credit}
workloads:
  - name: large
    kind: collective
    op: all_reduce
    size: 1MiB
    ranks: 128
    algorithm: {kind: dimension_rings, dims: [4, 4, 8]}
  - name: small
    kind: collective
    op: all_reduce
    size: 1MiB
    ranks: 64
    algorithm: {kind: dimension_rings, dims: [4, 4, 4]}
