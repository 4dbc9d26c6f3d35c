# Does a cluster of 2,048 GPUs need a spine between its rails, for a whole step of a real model?
# With 256 ports, one switch can hold a whole rail.
scenario:
  extends: dgx-h100-ib
  engine: flow
  topology: {servers: 256, radix: 256}
  telemetry: off
  workloads: [{kind: training, gradient_size: 2B}]
vary:
  model:
    Llama 3.1 405B:
      workloads.0.model: llama3_405b
      workloads.0.parallelism: {tensor: 8, pipeline: 16, zero: 1, tensor_overlap: true}
      workloads.0.sequence: 8192
      workloads.0.batch: 512
    DeepSeek-V3:
      workloads.0.model: deepseek_v3
      workloads.0.parallelism: {pipeline: 16, expert: 64}
      workloads.0.routing: {exchange: hierarchical, fp8: true}
      workloads.0.sequence: 4096
      workloads.0.batch: 15360
  fabric:
    Plain Clos: {topology.rails: 1}
    Rail-optimised: {}
    Rail-only: {topology: {kind: rail_only, servers: 256, radix: 256}}
values:
  step: {is: step_ps.mean / 1s, label: Step (s)}
  slowdown: {is: step_ps.mean, relative_to: {fabric: Rail-optimised}, label: Step over rail-optimised}
  cost: {is: (cost.purchase - cost.nics) / 1e3, label: "Switches, cables and optics ($1,000)"}
  with_nics: {is: cost.purchase / 1e3}
  error: {is: 100 * engine.checked_error}
plots:
  - {x: model, x_label: Model, y: slowdown, by: fabric}
  - {x: fabric, x_label: Fabric, y: cost, where: {model: Llama 3.1 405B}}
small:
  set:
    topology.servers: 4
    topology.radix: 16
    engine: {kind: flow, trials: {hops: 100000}, checks: 1}
    workloads.0.model: {layers: 1, hidden: 2048, heads: 16, ffn: 8192}
    workloads.0.parallelism: {tensor: 8, zero: 3, tensor_overlap: true}
    workloads.0.sequence: 2048
    workloads.0.batch: 4
  vary: {model: [Llama 3.1 405B], fabric: [Rail-optimised, Rail-only]}
  expect:
    - {value: cost, of: {fabric: Rail-only}, below: {fabric: Rail-optimised}, times: 0.62}
    - {value: slowdown, of: {fabric: Rail-only}, below: 1.05}
