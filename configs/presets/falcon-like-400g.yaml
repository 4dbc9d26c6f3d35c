# 400 Gb/s lossy Ethernet with a Falcon-like transport: Swift, selective ACKs and repathing.
topology:
  link: {rate: 400Gbps, delay: 1us}
switch:
  flow_control: none
  overflow: drop
  threshold: dynamic
transport:
  kind: falcon_like
  mtu: 4096B
