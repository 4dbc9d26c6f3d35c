# 400 Gb/s RoCE with PFC, ECN and DCQCN, and 4 KiB packets.
topology:
  link: {rate: 400Gbps, delay: 1us}
switch:
  flow_control: pfc
  overflow: drop
  threshold: dynamic
  ecn: {kmin: auto, kmax: auto, pmax: 0.2}  # 1600 KB and 6400 KB at this rate
transport:
  kind: roce
  mtu: 4096B
