sweep:
  union:
    - paired: {seed: {from: 1, to: 2, step: 1}, name: [a, b]}
    - cases: [{workloads.0.size: 1MB}]
    - sample: {count: 2, space: {topology.hosts: {from: 2, to: 9, scale: log}, $x: {from: 0, to: 1, count: 3}, $y: {from: 1us, to: 2us}}}
