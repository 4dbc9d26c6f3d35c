packets.dropped: {max: 0}
fct_ps: {p99: {min: 50us, max: 80us}}
status: complete
flows.delivered_bytes.min: 1KB
