# Six ways to build a fabric for 3,072 GPUs. Five have three tiers and full bandwidth, and the last
# has optical circuits in place of the third tier. A job takes 2,048 GPUs, on servers drawn at random
# as in a cluster that has been in use for a while, so that its traffic crosses the fabric. The
# neighbour trains on the rest. The link fails during the step and stays down, and each network
# reroutes and resends as its preset says. The models keep only their first layers, which leaves the
# pattern of their traffic as it is.
scenario:
  engine: flow
  topology: {servers: 384, servers_per_pod: 64}
  telemetry: off
  workloads:
    - {name: job, kind: training, placement: random, gradient_size: 2B}
vary:
  model:
    Llama 3 70B:
      workloads.0.model: {kind: llama3_70b, layers: 16}
      workloads.0.parallelism: {tensor: 8, data: 256, zero: 3, tensor_overlap: true}
      workloads.0.sequence: 8192
      workloads.0.batch: 256
    Qwen3 235B:
      workloads.0.model: {kind: qwen3_235b, layers: 8}
      workloads.0.parallelism: {expert: 64, pipeline: 8, data: 256}
      workloads.0.routing: {kind: balanced, exchange: hierarchical, fp8: true}
      workloads.0.sequence: 4096
      workloads.0.batch: 2048
  network:
    InfiniBand: {extends: dgx-h100-ib}
    RoCE: {extends: dgx-h100-roce}
    Spectrum-X-like: {extends: [dgx-h100-roce, spectrum-x-like-400g]}
    UEC: {extends: [dgx-h100-roce, uec-400g]}
    Scheduled: {extends: [dgx-h100-roce, scheduled-400g]}
    Optical: {extends: dgx-h100-roce, topology: {kind: optical_pods, servers: 384, servers_per_pod: 64}}
  case:
    Alone: {}
    With a neighbour:
      workloads.1:
        {name: neighbour, kind: training, placement: random, model: {kind: llama3_70b, layers: 16},
         parallelism: {tensor: 8, data: 128, zero: 3}, sequence: 8192, batch: 128, iterations: 2}
    With a failed link:
      faults: [{kind: link_down, link: [leaf0, spine0], parallel: 0, at: 50ms}]
statuses: [complete]
values:
  step: {is: workloads.job.step_ps.mean / 1s, label: Step (s)}
  cost: {is: cost.purchase / 1e6, label: Network ($ million)}
  power: {is: cost.power_w / 1e3, label: Power (kW)}
  error: {is: 100 * engine.checked_error}
plots:
  - {title: Alone, x: network, y: step, by: model, where: {case: Alone}}
  - {title: With a neighbour, x: network, y: step, by: model, where: {case: With a neighbour}}
  - {title: With a failed link, x: network, y: step, by: model, where: {case: With a failed link}}
  - {title: Cost, x: network, y: cost, where: {model: Llama 3 70B, case: Alone}}
  - {title: Power, x: network, y: power, where: {model: Llama 3 70B, case: Alone}}
small:
  set:
    topology.servers: 16
    topology.servers_per_pod: 8
    topology.radix: 16
    engine: {kind: flow, trials: {hops: 100000}, checks: 1}
    workloads.0.model: {layers: 1, hidden: 2048, heads: 16, ffn: 8192}
    workloads.0.parallelism: {tensor: 8, data: 16, zero: 3}
    workloads.0.sequence: 2048
    workloads.0.batch: 16
  vary: {model: [Llama 3 70B], network: [RoCE, Scheduled, Optical], case: [Alone]}
  expect:
    - {value: step, of: {network: Scheduled}, below: {network: RoCE}}
    - {value: power, of: {network: Optical}, below: {network: RoCE}}
