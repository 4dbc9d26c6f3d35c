# 400 Gb/s trimming Ethernet with an MRC-like transport: NSCC, spraying, path health and probes.
extends: uec-400g
transport:
  kind: mrc_like
