# Racks of 72 Blackwell GPUs on NVLink, each GPU with a 400 Gb/s InfiniBand NIC. A server is a rack.
extends: ib-400g
topology:
  kind: rail
  server: nvl72
  rails: 4  # a tray holds four GPUs
