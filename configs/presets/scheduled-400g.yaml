# 400 Gb/s RoCE on a scheduled fabric in the manner of Jericho3-AI and Ramon3, with no congestion control.
topology:
  link: {rate: 400Gbps, length: 20m}
nic: connectx7
switch:
  architecture: {kind: scheduled, speedup: 1.11}  # a leaf has 20 fabric ports for 18 to hosts
  chip: {kind: ramon3, any_size: true}
  forwarding: cut_through  # cells do not wait for the rest of their packet
  flow_control: pfc
  ecn: off
  tiers:
    leaf: {chip: {kind: jericho3_ai, any_size: true}, forwarding: store_and_forward}
reconvergence: {local: 1us, global: 10us}  # assumed: the chips tell each other what they can reach
transport:
  kind: roce
  mtu: 4096B
  cc: none
