sweep:
  grid:
    switch: {ecn.kmin: {from: 25KB, to: 100KB, factor: 2}}
    $ratio: [2, 4]
  derive: {switch.ecn.kmax: $ratio * switch.ecn.kmin}
  filter: [topology.hosts > 2]
  repeats: 2
