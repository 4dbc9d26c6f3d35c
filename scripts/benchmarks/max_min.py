"""Plain flows on a fat-tree beside SimGrid: the same flows on the same routes, under max-min."""

import json
import math
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import h5py

from benchmarks.flow import must_complete
from benchmarks.peers import beside
from benchmarks.timing import Bench, Contender, Line, Scenario

Flow = tuple[int, int, int, int]  # src, dst, bytes and start in ns
Route = list[str]  # the nodes, with both hosts
DRIVER = Path(__file__).with_name("simgrid_driver.py")
GBPS = 100
LOAD = 0.3
SIZES = (1e6, 10e6)
# The two programs hash differently, so routes are pinned. Few peers keep the list of them short.
PEERS = 8
# SimGrid's ways to update rates. Lazy is its default, and the faster of the two counts.
UPDATES = ("Lazy", "Full")


def route(rng: Random, k: int, src: int, dst: int) -> Route:
    """One of the shortest, at random."""
    half = k // 2
    leaves = [host // half for host in (src, dst)]
    spine, core = rng.randrange(half), rng.randrange(half)
    up, down = ([f"leaf{leaf}", f"spine{leaf // half * half + spine}"] for leaf in leaves)
    if up == down:
        switches = up[:1]
    elif up[1] == down[1]:
        switches = [*up, down[0]]
    else:
        switches = [*up, f"core{spine * half + core}", *down[::-1]]
    return [f"host{src}", *switches, f"host{dst}"]


def problem(k: int, count: int) -> tuple[list[Route], list[Flow]]:
    """Poisson arrivals of log-uniform sizes, from each host to a few random others."""
    rng, hosts = Random(1), k**3 // 4
    pairs = [
        (src, (src + step) % hosts)
        for src in range(hosts)
        for step in rng.sample(range(1, hosts), PEERS)
    ]
    low, high = map(math.log, SIZES)
    flows_per_ns = LOAD * hosts * GBPS / 8 / ((SIZES[1] - SIZES[0]) / (high - low))
    flows, now = [], 0.0
    for _ in range(count):
        now += rng.expovariate(flows_per_ns)
        flows.append((*rng.choice(pairs), round(math.exp(rng.uniform(low, high))), round(now)))
    return [route(rng, k, *pair) for pair in pairs], flows


def flow_file(flows: Sequence[Flow]) -> str:
    return "src,dst,size,start_ns\n" + "".join(",".join(map(str, flow)) + "\n" for flow in flows)


def scenario(k: int, routes: Sequence[Route]) -> Scenario:
    """Without headers or delays, and with packets so small that forwarding them takes no time."""
    pinned = [
        {"src": int(nodes[0][4:]), "dst": int(nodes[-1][4:]), "path": nodes[1:-1]}
        for nodes in routes
    ]
    return {
        "engine": {"kind": "flow", "trials": "off"},
        "topology": {"kind": "fat_tree", "k": k, "link": {"rate": f"{GBPS}Gbps", "delay": "0ns"}},
        "switch": {"routing": {"kind": "pinned", "routes": pinned}},
        "transport": {"cc": "none", "mtu": "256B", "header": "0B", "ack": "1B", "ack_every": "1MB"},
        "workloads": [{"kind": "flows", "path": "flows.csv"}],
    }


def simgrid(
    python: Path, routes: Sequence[Route], flows: Sequence[Flow], updates: str
) -> Contender:
    fabric = json.dumps({"bytes_per_second": GBPS * 1e9 / 8, "routes": routes})
    files = {"routes.json": fabric, "flows.csv": flow_file(flows)}
    return Contender([python, DRIVER, *files, updates], files)


def flow_simgrid(bench: Bench, k: int = 16, count: int = 100_000) -> Iterator[Line]:
    routes, flows = problem(k, count)
    peers = [simgrid(bench.simgrid, routes, flows, how) for how in UPDATES if bench.simgrid]
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "result.h5"
        ours = bench.ours(scenario(k, routes), result=result)
        ours.files["flows.csv"] = flow_file(flows)
        bench.race(ours, *peers)
        must_complete(ours)
        with h5py.File(result) as file:
            times = (file["flows/delivered_ps"][:] - file["flows/start_ps"][:]) * 1e-12
    peer = min(peers, key=lambda run: run.median, default=None)
    yield beside(f"{count:,} flows on {k**3 // 4:,} hosts beside SimGrid", ours, peer, 10)
    if peer is None:
        return
    figure = ", ".join(f"{run.command[-1]} {run.median:.3g} s" for run in peers)
    yield Line("SimGrid by its way to update rates", figure, "", None)
    theirs = peer.summary
    inside = theirs["simulating_seconds"]
    figure = (
        f"{inside / ours.median:.1f} times: the driver takes {1 - inside / peer.seconds[-1]:.1%}"
    )
    yield Line("The same without SimGrid's input and output", figure, "10 times", None)
    errors = sorted(abs(a / b - 1) for a, b in zip(times, theirs["times"], strict=True))
    figure = f"median {errors[len(errors) // 2]:.3%}, worst {errors[-1]:.3%}"
    yield Line("Each flow's time beside SimGrid's", figure, "1%", bool(errors[-1] <= 0.01))
