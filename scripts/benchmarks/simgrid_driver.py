"""Plain max-min in SimGrid, for a Python that has its binding (Debian's python3-simgrid).

Usage: simgrid_driver.py ROUTES.json FLOWS.csv Lazy|Full. Prints each flow's time in seconds, and
the wall time of the simulation alone, as JSON.
"""

import csv
import json
import sys
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import simgrid  # type: ignore[import-not-found]

PRECISION = 1e-12  # seconds, as netweave's clock
SETTINGS = [
    "network/model:CM02",
    f"surf/precision:{PRECISION}",
    "network/crosstraffic:0",
    "network/TCP-gamma:0",
    "network/bandwidth-factor:1",
    "network/latency-factor:1",
    "network/weight-S:0",
]


def build(routes: list[list[str]], bytes_per_second: float) -> dict[str, Any]:
    """The hosts of a zone that looks routes up in a table. Each direction is a link of its own."""
    zone = simgrid.NetZone.create_full_zone("fabric")
    names = dict.fromkeys(name for route in routes for name in (route[0], route[-1]))
    hosts = {name: zone.create_host(name, 1.0).seal() for name in names}
    links = {}
    for route in routes:
        for hop in pairwise(route):
            if hop not in links:
                link = zone.create_link("-".join(hop), bytes_per_second).seal()
                links[hop] = simgrid.LinkInRoute(link)
        ends = hosts[route[0]].netpoint, hosts[route[-1]].netpoint
        zone.add_route(*ends, None, None, [links[hop] for hop in pairwise(route)], False)
    zone.seal()
    return hosts


def main() -> None:
    settings = [*SETTINGS, f"network/optim:{sys.argv[3]}"]
    engine = simgrid.Engine(
        ["simgrid", "--log=root.thres:error", *(f"--cfg={s}" for s in settings)]
    )
    fabric = json.loads(Path(sys.argv[1]).read_text())
    hosts = build(fabric["routes"], fabric["bytes_per_second"])
    with Path(sys.argv[2]).open(encoding="utf-8") as file:
        flows = [
            (hosts[f"host{src}"], hosts[f"host{dst}"], int(size), int(start) * 1e-9)
            for src, dst, size, start in list(csv.reader(file))[1:]
        ]
    # There is no actor, so SimGrid pays for no switches between threads.
    transfers = []
    began = time.perf_counter()
    for src, dst, size, start in flows:
        # SimGrid returns early when a transfer ends.
        while engine.clock < start - PRECISION:
            engine.run_until(start)
        transfers.append(simgrid.Comm.sendto_async(src, dst, size))
    engine.run()
    inside = time.perf_counter() - began
    times = [done.finish_time - flow[3] for done, flow in zip(transfers, flows, strict=True)]
    print(json.dumps({"times": times, "simulating_seconds": inside}))


if __name__ == "__main__":
    main()
