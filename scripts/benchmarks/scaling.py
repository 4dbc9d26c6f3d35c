"""How netweave's cost grows, and what telemetry adds."""

from collections.abc import Iterator
from typing import Any

from benchmarks.timing import Bench, Contender, Line, Scenario

GIB = 1024  # MiB
# The validation's recipe, without the NCCL settings that make it coarse.
LLAMA_70B = {
    "kind": "training",
    "model": "llama3_70b",
    "gpu": {"efficiency": 0.5325},
    "parallelism": {"tensor": 4, "tensor_overlap": True, "context": 2, "pipeline": 4}
    | {"chunks": 5, "bucket": "75MiB"},
    "batch": 1024,
    "sequence": 8192,
    "gradient_size": "2B",
}


def fat_tree(k: int, *workloads: dict[str, Any], delay: str = "1us") -> Scenario:
    topology = {"kind": "fat_tree", "k": k, "link": {"delay": delay}}
    return {"extends": "uec-400g", "topology": topology, "workloads": list(workloads)}


def dgx(servers: int, workload: dict[str, Any]) -> Scenario:
    return {"extends": "dgx-h100-ib", "topology": {"servers": servers}, "workloads": [workload]}


def permutation(size: str) -> dict[str, Any]:
    return {"kind": "permutation", "size": size}


def hop_ratio(case: str, cost: float, base: float, most: float) -> Line:
    figure = f"{cost / base:.2f} times: {cost:.0f} ns over {base:.0f}"
    return Line(case, figure, f"{most:g} times", cost <= most * base)


def memory(case: str, run: Contender, gib: int) -> Line:
    return Line(case, str(run), f"{gib} GiB", run.mib < gib * GIB)


def hosts(bench: Bench) -> Iterator[Line]:
    small, large = (bench.ours(fat_tree(k, permutation("1MB"))) for k in (16, 64))
    bench.race(small, large)
    costs = large.nanoseconds_a_hop(), small.nanoseconds_a_hop()
    yield hop_ratio("A hop on 65,536 hosts over one on 1,024", *costs, 1.5)
    yield memory("That 1 MB permutation", large, 3)


def short_links(bench: Bench) -> Iterator[Line]:
    """The switches of `uec-400g` take 700 ns, and those of `htsim-400g` no time."""
    for preset, case in (
        ("uec-400g", "A hop on 50 ns links over one on 1 us links"),
        ("htsim-400g", "The same through switches without latency"),
    ):
        short, long = (
            bench.ours(fat_tree(16, permutation("2MB"), delay=delay) | {"extends": preset})
            for delay in ("50ns", "1us")
        )
        bench.race(short, long)
        yield hop_ratio(case, short.nanoseconds_a_hop(), long.nanoseconds_a_hop(), 1.5)


def hop_costs(bench: Bench) -> Iterator[Line]:
    training = {"kind": "training", "model": {"kind": "llama3_8b", "layers": 2}, "batch": 4}
    training |= {"sequence": 4096, "gradient_size": "2B", "parallelism": {"tensor": 8}}
    ring = {"kind": "collective", "op": "all_gather", "size": "1GiB"}
    cut = "--set=stop.time=2ms"
    base = bench.ours(fat_tree(16, permutation("2MB")))
    others = {
        "A hop of an all-gather on 32 H100s": (bench.ours(dgx(4, ring)), 1.5),
        "A hop of a training step on 32 H100s": (bench.ours(dgx(4, training)), 1.5),
        "A hop of a step's first 2 ms on 512 H100s": (bench.ours(dgx(64, LLAMA_70B), cut), 1.5),
    }
    bench.race(base, *(run for run, _ in others.values()))
    for case, (run, most) in others.items():
        costs = run.nanoseconds_a_hop(), base.nanoseconds_a_hop()
        yield hop_ratio(f"{case} over the permutation's", *costs, most)


def idle_fabric(bench: Bench) -> Iterator[Line]:
    def lone_flow(k: int, size: str) -> Contender:
        flows = [{"src": 0, "dst": k**3 // 4 - 1, "size": size}]
        return bench.ours(fat_tree(k, {"kind": "flows", "flows": flows}))

    # The short flow's run is the set-up, and the writing of the tables.
    runs = [(lone_flow(k, "10GB"), lone_flow(k, "1B")) for k in (64, 8)]
    bench.race(*runs[0], *runs[1])
    costs = [whole.nanoseconds_a_hop(set_up) for whole, set_up in runs]
    yield hop_ratio("A lone flow's hop on 65,536 hosts over 128", costs[0], costs[1], 3)


def telemetry(bench: Bench) -> Iterator[Line]:
    scenario = fat_tree(16, permutation("8MB"))
    on, off = bench.ours(scenario), bench.ours(scenario, "--set=telemetry=off")
    # Both are long enough to fill the block of rows that is gathered before a write.
    flows = ([{"src": 0, "dst": 15, "size": size}] for size in ("1GB", "10GB"))
    short, long = (bench.ours(fat_tree(4, {"kind": "flows", "flows": each})) for each in flows)
    bench.race(on, off, short, long)
    share = 1 - off.median / on.median
    yield Line("Default telemetry's share of a run", f"{share:.0%}", "10%", share < 0.1)
    figure = f"{long.mib:.0f} MiB over {short.mib:.0f}"
    yield Line("Ten times the simulated time", figure, "No growth", long.mib < 1.1 * short.mib)


def default_threads(bench: Bench) -> Iterator[Line]:
    """Zero threads are the default."""
    flow = {"kind": "flows", "flows": [{"src": 0, "dst": 127, "size": "2GB"}]}
    busy = fat_tree(8, permutation("10MB"))
    for case, scenario, threads in (
        ("Default threads over one, 16 busy hosts", fat_tree(4, permutation("50MB")), 0),
        ("The same, 128 busy hosts", busy, 0),
        ("The same, one flow among 128 hosts", fat_tree(8, flow), 0),
        ("16 threads over one, 128 busy hosts", busy, 16),
    ):
        one, other = bench.ours(scenario), bench.ours(scenario, threads=threads)
        bench.race(one, other)
        ratio = other.median / one.median
        yield Line(case, f"{ratio:.2f} times the time", "No slower", ratio < 1.1)


def largest(bench: Bench) -> Iterator[Line]:
    scenario = dgx(16384, permutation("1MB"))
    set_up, whole = bench.check(scenario), bench.ours(scenario, threads=2)
    bench.race(set_up, whole)
    yield Line("131,072 GPUs: `check`", str(set_up), "10 s", set_up.median < 10)
    is_met = whole.median < 120 and whole.mib < 6 * GIB
    yield Line("1 MB from each, on two threads", str(whole), "120 s, 6 GiB", is_met)


def all_to_all(bench: Bench) -> Iterator[Line]:
    collective = {"kind": "collective", "op": "all_to_all", "size": "2MiB"}
    run = bench.ours(dgx(256, collective), threads=2)
    run.run()
    yield memory("All-to-all among 2,048 H100s", run, 4)


def tenfold(bench: Bench) -> Iterator[Line]:
    def flows(scale: int) -> Contender:
        poisson = {"kind": "poisson", "load": 0.3, "sizes": "4KB", "duration": f"{50 * scale}us"}
        return bench.ours(fat_tree(8, poisson))

    def links(scale: int) -> Contender:
        topology = {"kind": "leaf_spine", "leaves": 64 * scale, "hosts_per_leaf": 32, "spines": 32}
        return bench.ours(fat_tree(4, permutation("64KB")) | {"topology": topology})

    def nodes(scale: int) -> Contender:
        chain = "".join(f"c{n}: calc 10\nc{n} requires c{n - 1}\n" for n in range(1, 10**5 * scale))
        run = bench.ours(fat_tree(4, {"kind": "trace", "format": "goal", "path": "chain.goal"}))
        run.files["chain.goal"] = f"num_ranks 1\nrank 0 {{\nc0: calc 10\n{chain}}}\n"
        return run

    for name, make in (("flows", flows), ("links", links), ("trace nodes", nodes)):
        one, ten = make(1), make(10)
        bench.race(one, ten)
        time, space = ten.median / one.median, ten.mib / one.mib
        figure = f"{time:.1f} times the time, {space:.1f} the memory"
        yield Line(f"Ten times the {name}", figure, "12 times", max(time, space) <= 12)


def checks(bench: Bench) -> Iterator[Line]:
    """Each fabric has 131,072 hosts."""
    for topology in (
        {"kind": "leaf_spine", "leaves": 512, "hosts_per_leaf": 256, "spines": 256},
        {"kind": "dragonfly_plus", "leaves_per_group": 32, "groups": 128},
        {"kind": "torus", "dims": [32, 64, 64]},
    ):
        run = bench.check(fat_tree(4, permutation("1MB")) | {"topology": topology})
        bench.race(run)
        is_met = run.median < 10 and run.mib < 2 * GIB
        yield Line(f"`check` of a `{topology['kind']}` of 131,072", str(run), "10 s, 2 GiB", is_met)
