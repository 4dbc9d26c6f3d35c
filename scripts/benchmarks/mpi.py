"""One run across MPI ranks: its speed, its memory, and a projection to many cores."""

import json
import math
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.flow import llama_405b
from benchmarks.peers import permutation_scenario
from benchmarks.scaling import dgx, permutation
from benchmarks.timing import Bench, Contender, Line, Scenario
from validation.mpi_runs import Launcher

MACHINES = 8
# What the projection assumes of the machines' own network, and of threads. The lesser gain is what
# two threads give on perm_8192_2MB.
SECONDS_AN_EXCHANGE = 30e-6
BYTES_A_SECOND = 100e9 / 8
GAINS_OF_TWICE_THE_THREADS = (1.7, 2.0)


def on_ranks(run: Contender, ranks: int) -> Contender:
    return Contender([*Launcher().words(ranks), *run.command, "--mpi"], run.files)


@dataclass(frozen=True)
class Costs:
    """What a run logs of its ranks. The lists are by rank."""

    summary: Scenario
    windows: int
    most_events: int  # summed over the busiest rank of each window
    most_bytes: int
    events: list[float]
    running_seconds: list[float]
    sent_bytes: list[float]
    packing_seconds: list[float]
    mib: list[float]

    def seconds_on(self, speed_of_a_machine: float) -> float:
        """Each window waits for its busiest rank, whose one thread then packs and sends."""
        running = self.most_events * sum(self.running_seconds) / sum(self.events)
        packing = self.most_bytes * sum(self.packing_seconds) / sum(self.sent_bytes)
        sending = self.most_bytes / BYTES_A_SECOND + self.windows * SECONDS_AN_EXCHANGE
        return running / speed_of_a_machine + packing + sending


def costs_of(run: Contender, ranks: int) -> Costs:
    words = [word for word in on_ranks(run, ranks).command if word != "--log-level=error"]
    with tempfile.TemporaryDirectory() as folder:
        for name, text in run.files.items():
            (Path(folder) / name).write_text(text)
        words.append("--log-level=debug")
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{ranks} ranks ended with exit code {done.returncode}:\n{done.stderr}")

    def numbers(start: str) -> list[list[str]]:
        lines = re.findall(f"{start}:(.*)", done.stderr)
        return [re.findall(r"[\d.]+", line) for line in lines]

    ((windows, most_events, most_bytes),) = numbers("between ranks")
    by_rank = (list(map(float, column)) for column in zip(*numbers(r"rank \d+"), strict=True))
    return Costs(json.loads(done.stdout), int(windows), int(most_events), int(most_bytes), *by_rank)


def require_one_digest(*summaries: Scenario) -> None:
    if len({summary["digest"] for summary in summaries}) > 1:
        sys.exit("the runs across ranks did not have one digest")


def mpi_two_ranks(bench: Bench) -> Iterator[Line]:
    alone = bench.ours(permutation_scenario(bench, 32))
    one, two = on_ranks(alone, 1), on_ranks(alone, 2)
    bench.race(alone, one, two)
    require_one_digest(alone.summary, one.summary, two.summary)
    ratio = one.median / two.median
    figure = f"{ratio:.2f} times: {two.median:.3g} s beside {one.median:.3g}"
    yield Line("`perm_8192_2MB`, two MPI ranks over one", figure, "1.6 times", ratio >= 1.6)
    yield Line(
        "The same over a run without MPI", f"{alone.median / two.median:.2f} times", "", None
    )


def mpi_memory(bench: Bench) -> Iterator[Line]:
    alone = bench.ours(dgx(16384, permutation("1MB")))
    alone.run()
    split = costs_of(alone, MACHINES)
    require_one_digest(alone.summary, split.summary)
    share = max(split.mib) / alone.mib
    figure = f"{share:.1%}: {min(split.mib):,.0f} to {max(split.mib):,.0f} MiB of {alone.mib:,.0f}"
    yield Line("131,072 GPUs, the memory of each of 8 ranks", figure, "20%", share <= 0.2)


def phase(step: Scenario, op: str, size: str, groups: list[range], span: str) -> Scenario:
    """The start of one of the step's calls, made by all its groups at once."""
    calls = [{"kind": "collective", "op": op, "size": size, "hosts": list(g)} for g in groups]
    return step | {"workloads": calls, "stop": {"time": span}}


def mpi_projection(bench: Bench) -> Iterator[Line]:
    """A whole step is far too long to run as packets. So its tensor and data phases are sampled,
    and each is weighted by the step's bytes. The pipeline's bytes count as data.
    """
    gpus, replica = 16384, 128
    step = llama_405b(gpus)
    forecast = bench.check(step)
    forecast.run()
    step_bytes = forecast.summary["estimate"]["bytes_by_parallelism"]
    servers = [range(first, first + 8) for first in range(0, gpus, 8)]
    peers = [range(first, gpus, replica) for first in range(replica)]
    samples = {
        "tensor": (phase(step, "all_gather", "256MiB", servers, "100us"), step_bytes["tensor"]),
        "data": (
            phase(step, "reduce_scatter", "1GiB", peers, "100us"),
            step_bytes["data"] + step_bytes["pipeline"],
        ),
    }
    weighted = []
    for name, (scenario, whole) in samples.items():
        costs = costs_of(bench.ours(scenario), MACHINES)
        weighted.append((costs, whole / costs.summary["flows"]["delivered_bytes"]))
        events, sent = (total / costs.windows for total in (costs.most_events, costs.most_bytes))
        figure = f"{sum(costs.events) / costs.windows:,.0f} events, of which the busiest of 8 ranks"
        figure += f" runs {events:,.0f} and sends {sent:,.0f} B"
        yield Line(f"405B on 16,384 GPUs, a window of the {name} phase", figure, "", None)
    one_core = sum(weight * sum(costs.running_seconds) for costs, weight in weighted)
    yield Line("Projection: its step on one core", f"{one_core / 3600:,.0f} hours", "", None)
    for cores in (16, 64, 256):
        speeds = (gain ** math.log2(cores / MACHINES) for gain in GAINS_OF_TWICE_THE_THREADS)
        least, most = (
            one_core / sum(weight * costs.seconds_on(speed) for costs, weight in weighted)
            for speed in speeds
        )
        case = f"Projection: the speed-up on {cores} cores of 8 machines"
        yield Line(case, f"{least:.0f} to {most:.0f} times", "", None)
