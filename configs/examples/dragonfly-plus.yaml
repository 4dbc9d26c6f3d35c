# A permutation over a Dragonfly+ of 144 hosts, whose groups have one link between each two.
# Compare --set switch.routing=minimal and --set switch.routing=valiant.
name: dragonfly-plus
extends: uec-400g
topology:
  kind: dragonfly_plus
  groups: 9
  leaves_per_group: 4
  global_links: 2
  uplink: {delay: 200ns}
  global_link: {delay: 1us}
switch: {routing: adaptive}
workloads:
  - {kind: permutation, size: 2MB}
