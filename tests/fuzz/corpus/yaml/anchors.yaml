---
base: &b {one: 1, two: [a, "b\n", 'c', ~]}
more:
  <<: [*b, {three: !!str 3}]
  text: |
    a line
  ? list
  : - &s x
    - *s # again
...
