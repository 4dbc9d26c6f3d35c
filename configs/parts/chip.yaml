# Watts and prices are of a whole switch without its optics. No price has a source.
# [ML] Stas Bekman's "Machine Learning Engineering", at 744d01e: https://github.com/stas00/ml-engineering
# [PB] The table of packet buffers at https://github.com/buraglio/port-buffers, at a98cf8f
# [DS] Zhao et al., "Insights into DeepSeek-V3", 2025, Table 5: one more switch and cable take 0.45 us on
#      InfiniBand. This is what a 20 m optical cable leaves of that.
# [TI] TechInsights, "Broadcom Retargets Jericho at AI Clusters"
# [FB] Meta's FBOSS, Jericho3Asic.h at 04fdff7: https://github.com/facebook/fboss
quantum2:
  about: NVIDIA Quantum-2, 64 ports of 400 Gb/s InfiniBand.
  technology: infiniband             # [ML]
  capacity: 25.6Tbps                 # [ML]
  ports: [200Gbps, 400Gbps]          # [ML]
  buffer: auto                       # assumed to hold the credits; no figure is published
  latency: 120ns                     # [DS]
  watts: 750                         # assumed
  price: 32000                       # assumed
quantum_x800:
  about: NVIDIA Quantum-X800 Q3400, 144 ports of 800 Gb/s InfiniBand.
  technology: infiniband             # [ML]
  capacity: 115.2Tbps                # second-hand, from NVIDIA's specifications
  ports: [800Gbps]                   # second-hand, from the same
  buffer: auto                       # assumed to hold the credits; no figure is published
  latency: 120ns                     # assumed to be Quantum-2's
  watts: 2900                        # second-hand, from the same: typical, with passive cables
  price: 120000                      # assumed
spectrum4:
  about: NVIDIA Spectrum-4, as in the SN5600.
  technology: ethernet               # [ML]
  capacity: 51.2Tbps                 # [ML]
  ports: [200Gbps, 400Gbps, 800Gbps] # second-hand for 800 Gb/s; the splits are assumed
  buffer: 160MB                      # SONiC's largest pool for the SN5600 is 158 MB
  latency: 700ns                     # assumed to be Tomahawk 5's
  watts: 940                         # second-hand, from NVIDIA: typical, with passive cables
  price: 45000                       # assumed
tomahawk4:
  about: Broadcom Tomahawk 4.
  technology: ethernet               # [PB]
  capacity: 25.6Tbps                 # [PB]
  ports: [100Gbps, 200Gbps, 400Gbps] # assumed
  buffer: 113.66MB                   # [PB]
  latency: 700ns                     # assumed to be Tomahawk 5's
  watts: 650                         # assumed
  price: 25000                       # assumed
tomahawk5:
  about: Broadcom Tomahawk 5.
  technology: ethernet               # [PB]
  capacity: 51.2Tbps                 # [PB]
  ports: [200Gbps, 400Gbps, 800Gbps] # assumed
  buffer: 165.2MB                    # [PB]
  latency: 700ns                     # second-hand, from Arista's 7060X6
  watts: 940                         # assumed to be Spectrum-4's
  price: 40000                       # assumed
tomahawk6:
  about: Broadcom Tomahawk 6.
  technology: ethernet               # second-hand, from Gazettabyte's report of 3 June 2025
  capacity: 102.4Tbps                # second-hand, from the same
  ports: [100Gbps, 200Gbps, 400Gbps, 800Gbps, 1600Gbps]  # second-hand up to 200 Gb/s; the rest are assumed
  buffer: 200MB                      # second-hand, for HPE's QFX5250
  latency: 650ns                     # second-hand: The Next Platform reports 600 to 700 ns
  watts: 3375                        # second-hand, for the QFX5250: typical
  price: 80000                       # assumed
deep_buffer:
  about: A modular spine with deep buffers, of the size of Arista's 7808R3.
  technology: ethernet               # assumed
  capacity: 115.2Tbps                # assumed: 8 line cards of 36 ports
  ports: [100Gbps, 200Gbps, 400Gbps] # assumed
  buffer: 192GB                      # assumed: 24 GB a line card
  latency: 4us                       # assumed
  watts: 9000                        # assumed
  price: 400000                      # assumed
jericho3_ai:
  about: Broadcom Jericho3-AI, the leaf of a scheduled fabric, with 14.4 Tb/s to hosts and 16 into the fabric.
  technology: ethernet               # [TI]
  capacity: 30.4Tbps                 # second-hand, for Arista's 7700R4C: 18 and 20 ports of 800 Gb/s
  ports: [200Gbps, 400Gbps, 800Gbps] # [TI] for 800 Gb/s; the splits are assumed
  buffer: 12GiB                      # [FB]: what can be used of its HBM
  latency: 700ns                     # assumed to be Tomahawk 5's
  watts: 782                         # second-hand, for DriveNets' 5300R: typical
  price: 40000                       # assumed to be Tomahawk 5's
ramon3:
  about: Broadcom Ramon3, the cell switch above the leaves of a scheduled fabric.
  technology: ethernet               # assumed; its links carry cells
  capacity: 51.2Tbps                 # [TI]
  ports: [200Gbps, 400Gbps, 800Gbps] # assumed
  buffer: auto                       # assumed to hold what has credit; no figure is published
  latency: 200ns                     # assumed
  watts: 557                         # second-hand: half of DriveNets' 9300F, which has two; typical
  price: 30000                       # assumed
