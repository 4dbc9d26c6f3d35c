# What does a thinner spine cost a whole training step on 4,096 GPUs, placed well or at random?
# Each leaf has four servers. Tensor parallelism stays inside them, and the rest crosses leaves.
scenario:
  extends: dgx-h100-ib
  engine: flow
  topology: {servers: 512, rails: 1, servers_per_leaf: 4}
  telemetry: off
  workloads:
    - {kind: training, gradient_size: 2B, sequence: 8192, batch: 512}
vary:
  job:
    70B with FSDP:
      workloads.0.model: llama3_70b
      workloads.0.parallelism: {tensor: 8, zero: 3, tensor_overlap: true}
    405B with a pipeline:
      workloads.0.model: llama3_405b
      workloads.0.parallelism: {tensor: 8, pipeline: 16, zero: 1, tensor_overlap: true}
  topology.oversubscription: [1, 2, 4, 8]
  placement:
    Aligned: {workloads.0.placement: rail_aligned}
    Random: {workloads.0.placement: random}
values:
  mfu: {is: 100 * mfu, label: MFU (%)}
  kept: {is: mfu, relative_to: {topology.oversubscription: 1, placement: Aligned}}
  step: {is: step_ps.mean / 1s}
  error: {is: 100 * engine.checked_error}
plots:
  - {x: topology.oversubscription, x_label: Oversubscription, y: mfu, by: placement,
     where: {job: 70B with FSDP}, title: Llama 3 70B with FSDP}
  - {x: topology.oversubscription, x_label: Oversubscription, y: mfu, by: placement,
     where: {job: 405B with a pipeline}, title: Llama 3.1 405B with a pipeline}
small:
  set:
    topology.servers: 12
    engine: {kind: flow, trials: {hops: 100000}, checks: 1}
    workloads.0.model: {layers: 1, hidden: 2048, heads: 16, ffn: 8192}
    workloads.0.parallelism: {tensor: 8, zero: 3, tensor_overlap: true}
    workloads.0.sequence: 1024
    workloads.0.batch: 12
  vary: {topology.oversubscription: [1, 4]}
  expect:
    - value: mfu
      of: {topology.oversubscription: 4, placement: Random}
      below: {topology.oversubscription: 1}
      times: 0.9
    - value: mfu
      of: {topology.oversubscription: 4, placement: Random}
      below: {placement: Aligned}
      times: 0.9
