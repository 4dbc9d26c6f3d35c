# 400 Gb/s RoCE in the manner of Spectrum-X: PFC, per-packet adaptive routing, data placed out of order.
extends: roce-400g
switch:
  routing: adaptive
transport:
  recovery: selective
