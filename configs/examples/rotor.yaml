# Nine racks on two rotor switches, as in RotorNet. A cycle has five slots of 100 us, each dark for
# 10 us. Most of a permutation takes two hops. Try --set switch.routing=ecmp for direct hops alone.
name: rotor
extends: roce-100g
topology: {kind: rotor, racks: 9, hosts_per_rack: 2}
transport: {cc: none, recovery: {kind: selective, loss_detection: timer}}
workloads:
  - {kind: permutation, size: 20MB}
