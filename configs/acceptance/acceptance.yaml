# An acceptance test for a fabric of at least 16 hosts; see docs/benchmarks.md. To test your own:
#   netweave run configs/acceptance/acceptance.yaml --set extends=my-fabric.yaml
# The phases are a second apart, so that each has the fabric to itself.
name: acceptance
extends: fabric.yaml
workloads:
  # The GPUs' threads are made too fast to hold back the NICs, as it is the network that is tested.
  - name: all_reduce
    kind: collective
    op: all_reduce
    algorithm: ring
    size: 256MiB
    nccl: {channel_rate: 100Tbps, reduce_rate: 100Tbps}

  - {name: full_load, kind: permutation, size: 32MB, start: 1s}

  # Single packets through the congested port measure its queue, once the senders have slowed down.
  - {name: incast, kind: incast, dst: 0, senders: 15, size: 80MB, start: 2s}
  - name: settled_queue
    kind: flows
    start: 2004ms
    flows: &probes
      - {src: 15, dst: 0, size: 64B, start: 0us}
      - {src: 15, dst: 0, size: 64B, start: 200us}
      - {src: 15, dst: 0, size: 64B, start: 400us}
      - {src: 15, dst: 0, size: 64B, start: 600us}
      - {src: 15, dst: 0, size: 64B, start: 800us}
      - {src: 15, dst: 0, size: 64B, start: 1000us}
      - {src: 15, dst: 0, size: 64B, start: 1200us}
      - {src: 15, dst: 0, size: 64B, start: 1400us}

  # Senders that ignore congestion set off PFC, while another class takes the same way.
  - {name: overload, kind: incast, dst: 0, senders: 15, size: 32MB, start: 3s, transport: {cc: none}}
  - {name: other_class, kind: flows, class: 4, start: 3000.5ms, flows: *probes}

expect:
  latency: {total_ps: {max: 10us}}
  pfc: {response_ps: {max: 3.16us}}  # 2 us, and the 1.16 that IEEE 802.3 allows a sender
  ecn: {response_ps: {max: 20us}}
  workloads:
    0: {flows: {utilisation: {min: 0.95}}}
    1: {flows: {loss_bound: {max: 1e-4}}}
    2: {fct_ps: {max: {min: 5.4ms}}}  # it must outlast its probes
    3: {flows: {max_excess_ps: {max: 150us}}}
    4: {fct_ps: {max: {min: 1.9ms}}}  # likewise
    5: {flows: {max_excess_ps: {max: 2us}}}
