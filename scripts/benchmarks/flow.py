"""The flow engine on whole steps of large jobs, on one thread.

A unit is the time of `perm_1024_2MB` with packets on one thread, which each case measures anew.
"""

import math
import sys
from collections.abc import Iterator
from typing import Any

from benchmarks.peers import permutation_scenario
from benchmarks.scaling import GIB, LLAMA_70B, dgx
from benchmarks.timing import Bench, Contender, Line, Scenario

FLOW = "--set=engine=flow"


def must_complete(run: Contender) -> None:
    if run.summary["status"] != "complete":
        sys.exit(f"netweave's run ended as {run.summary['status']}")


def in_units(
    bench: Bench, case: str, scenario: Scenario, most: int, gib: float = math.inf
) -> Iterator[Line]:
    unit, run = bench.ours(permutation_scenario(bench, 16)), bench.ours(scenario, FLOW)
    bench.race(unit)
    run.run()
    must_complete(unit)
    must_complete(run)
    units, step = run.median / unit.median, run.summary["step_ps"]["mean"] / 1e12
    figure = f"{units:,.1f} units of {unit.median:.2f} s: {run}, for a step of {step:.2f} s"
    target = f"{most:,} units" + (f", {gib} GiB" if math.isfinite(gib) else "")
    yield Line(case, figure, target, units <= most and run.mib <= gib * GIB)


def llama_405b(gpus: int, **changes: Any) -> Scenario:
    """Each replica of 128 GPUs takes 16 sequences. A pod has 3,072 GPUs."""
    topology = {"servers": gpus // 8, "rails": 1, "servers_per_leaf": 2, "servers_per_pod": 384}
    topology |= {"tiers": 3, "core_oversubscription": 7}
    job = {"kind": "training", "model": "llama3_405b", "batch": gpus // 8, "sequence": 8192}
    job["parallelism"] = {"tensor": 8, "pipeline": 16, "outermost": "data", "zero": 1}
    return {"extends": "dgx-h100-roce", "topology": topology, "workloads": [job | changes]}


def flow_405b_16k(bench: Bench) -> Iterator[Line]:
    yield from in_units(bench, "Llama 3.1 405B on 16,384 GPUs", llama_405b(16384), 100, 4)


def flow_405b_disturbed(bench: Bench) -> Iterator[Line]:
    scenario = llama_405b(16384, jitter=0.02, placement="random")
    slow = {"kind": "degrade", "link": "random", "among": "switches", "rate": "100Gbps"}
    case = "405B on 16,384 GPUs with 2% jitter, random placement and a slow link"
    yield from in_units(bench, case, scenario | {"faults": [slow]}, 300)


def flow_deepseek(bench: Bench) -> Iterator[Line]:
    job = {"kind": "training", "model": "deepseek_v3", "batch": 15360, "sequence": 4096}
    job["parallelism"] = {"pipeline": 16, "expert": 64}
    job["routing"] = {"exchange": "hierarchical", "fp8": True}
    scenario = dgx(256, job)
    scenario["topology"]["server"] = {"link": {"rate": "160GB/s"}}  # an H800's NVLink
    yield from in_units(bench, "DeepSeek-V3 on 2,048 GPUs", scenario, 100)


def flow_405b_131k(bench: Bench) -> Iterator[Line]:
    yield from in_units(bench, "Llama 3.1 405B on 131,072 GPUs", llama_405b(131072), 1000, 16)


def flow_70b(bench: Bench) -> Iterator[Line]:
    yield from in_units(bench, "Llama 3.1 70B on 512 GPUs", dgx(64, LLAMA_70B), 10)


def flow_tenfold(bench: Bench) -> Iterator[Line]:
    """The base is 405B on 1,024 GPUs. Jitter keeps its steps and jobs from being copies."""

    def gpus(scale: int) -> Scenario:
        return llama_405b(1024 * scale, jitter=0.02)

    def steps(scale: int) -> Scenario:
        return llama_405b(1024, jitter=0.02, iterations=scale)

    def jobs(scale: int) -> Scenario:
        job = gpus(1)["workloads"][0] | {"gpus": 1024}
        return gpus(scale) | {"workloads": [job] * scale}

    one = bench.ours(gpus(1), FLOW)
    bench.race(one)
    must_complete(one)
    for name, make in (("GPUs", gpus), ("steps", steps), ("jobs", jobs)):
        ten = bench.ours(make(10), FLOW)
        ten.run()
        must_complete(ten)
        ratio = ten.median / one.median
        figure = f"{ratio:.1f} times: {ten} over {one}"
        yield Line(f"Ten times the {name}, with flows", figure, "15 times", ratio <= 15)
