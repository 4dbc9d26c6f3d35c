"""Beside uet-htsim, HPCC's ns-3 and an earlier netweave."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.scaling import dgx
from benchmarks.timing import Bench, Contender, Line, Scenario, speed_up

HTSIM_OPTIONS = (
    "-tiers 3 -hop_latency 1 -switch_latency 0 -linkspeed 400000 -mtu 4160 -sender_cc_only "
    "-sender_cc_algo nscc -strat ecmp_host -load_balancing_algo oblivious -paths 256 "
    "-sack_threshold 16384 -end 100000 -seed 1"
)


def beside(case: str, ours: Contender, peer: Contender | None, times: int) -> Line:
    if peer is None:
        return Line(case, str(ours), f"{times} times", None)
    ratio = speed_up(ours, peer)
    return Line(case, f"{ratio:.1f} times: {ours} beside {peer}", f"{times} times", ratio >= times)


def permutation_scenario(bench: Bench, k: int) -> Scenario:
    matrix = str(bench.shared / f"reference/htsim/inputs/perm_{k**3 // 4}_2MB.cm")
    return {
        "extends": "htsim-400g",
        "topology": {"kind": "fat_tree", "k": k},
        "workloads": [{"kind": "flows", "format": "htsim", "path": matrix}],
    }


def permutation(
    bench: Bench, k: int, rounds: int | None = None
) -> tuple[Contender, Contender, Contender | None]:
    scenario = permutation_scenario(bench, k)
    matrix = scenario["workloads"][0]["path"]
    one, two = bench.ours(scenario), bench.ours(scenario, threads=2)
    peer = Contender([bench.htsim, "-tm", matrix, *HTSIM_OPTIONS.split()]) if bench.htsim else None
    bench.race(one, two, peer, rounds=rounds)
    if one.summary["status"] != "complete" or one.summary["digest"] != two.summary["digest"]:
        sys.exit("netweave's runs did not all complete with one digest")
    return one, two, peer


def two_threads(case: str, one: Contender, two: Contender) -> Line:
    ratio = speed_up(two, one)
    return Line(f"{case}, two threads over one", f"{ratio:.2f} times", "1.75 times", ratio >= 1.75)


def perm_1024(bench: Bench) -> Iterator[Line]:
    one, two, peer = permutation(bench, 16, rounds=5)
    yield beside("`perm_1024_2MB` beside htsim", one, peer, 50)
    yield beside("The same on two threads", two, peer, 90)
    yield two_threads("`perm_1024_2MB`", one, two)


def perm_8192(bench: Bench) -> Iterator[Line]:
    one, two, peer = permutation(bench, 32)
    yield beside("`perm_8192_2MB` beside htsim", one, peer, 40)
    if peer:
        share = one.mib / peer.mib
        yield Line("Its memory beside htsim's", f"{share:.1%}", "10%", share <= 0.1)
    yield two_threads("`perm_8192_2MB`", one, two)


def web_search(bench: Bench) -> Iterator[Line]:
    folder = bench.shared / "reference/ns3-hpcc/d_fat_ws30"
    inputs = {name: (folder / f"{name}.txt").read_text() for name in ("topology", "flow", "trace")}
    for name, control in (("DCQCN", "dcqcn"), ("HPCC", "hp")):
        config = folder / f"config_{control}.txt"
        files = {f"{stem}.txt": text for stem, text in inputs.items()}
        peer = Contender([bench.hpcc, config], files) if bench.hpcc else None
        with tempfile.TemporaryDirectory() as scratch:
            imported = Path(scratch) / "imported.yaml"
            command: list[str | Path] = [bench.netweave, "import", "hpcc", config, "-o", imported]
            subprocess.run(command, check=True, capture_output=True)
            ours = bench.ours({"extends": str(imported)})
            bench.race(ours, peer)
        yield beside(f"`d_fat_ws30` under {name} beside ns-3", ours, peer, 55)


def ring(bench: Bench) -> Iterator[Line]:
    """Each build runs its own `dgx-h100-ib`. That of 66fefa0 has 1 us links and ideal NICs."""
    scenario = dgx(32, {"kind": "collective", "op": "all_reduce", "size": "1GiB"})
    scenario["nccl"] = {"NCCL_ALGO": "Ring"}
    ours = bench.ours(scenario)
    earlier = replace(bench, netweave=bench.earlier).ours(scenario) if bench.earlier else None
    bench.race(ours, earlier)
    if any(run and run.summary["status"] != "complete" for run in (ours, earlier)):
        sys.exit("the all-reduce did not complete")
    yield beside("A 1 GiB ring all-reduce on 32 H100 servers, beside 66fefa0", ours, earlier, 3)
