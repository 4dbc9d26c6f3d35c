"""Times whole processes."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Scenario = dict[str, Any]
# Once a program has had this long, it is not run again.
ENOUGH_SECONDS = 30


@dataclass(frozen=True)
class Line:
    """One figure beside its target."""

    case: str
    figure: str
    target: str
    is_met: bool | None  # None where the peer was not given


@dataclass
class Contender:
    command: Sequence[str | Path]
    files: dict[str, str] = field(default_factory=dict)  # written beside it
    seconds: list[float] = field(default_factory=list)
    mib: float = 0
    output: str = ""

    def run(self) -> None:
        """Time one run, in a folder of its own since the peers leave files."""
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
            for name, text in self.files.items():
                (Path(folder) / name).write_text(text)
            start = time.perf_counter()
            with subprocess.Popen(self.command, cwd=folder, stdout=output) as process:
                _, status, usage = os.wait4(process.pid, 0)
                process.returncode = os.waitstatus_to_exitcode(status)
            self.seconds.append(time.perf_counter() - start)
            if process.returncode != 0:
                sys.exit(f"{self.command[0]} ended with exit code {process.returncode}")
            self.mib = max(self.mib, usage.ru_maxrss / 1024)
            output.seek(0)
            self.output = output.read()

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def summary(self) -> Any:
        return json.loads(self.output)

    def nanoseconds_a_hop(self, set_up: "Contender | None" = None) -> float:
        seconds = self.median - (set_up.median if set_up else 0)
        return float(1e9 * seconds / self.summary["packets"]["data_hops"])

    def __str__(self) -> str:
        return f"{self.median:.3g} s, {self.mib:,.0f} MiB"


def speed_up(quick: Contender, slow: Contender) -> float:
    """The median over pairs of runs, each of which met the same state of the machine."""
    return statistics.median(b / a for a, b in zip(quick.seconds, slow.seconds, strict=False))


@dataclass(frozen=True)
class Bench:
    netweave: Path
    shared: Path
    htsim: Path | None
    hpcc: Path | None
    repeats: int
    simgrid: Path | None = None  # a Python that has its binding
    earlier: Path | None = None  # netweave as of commit 66fefa0

    def ours(
        self, scenario: Scenario, *words: str, threads: int = 1, result: Path = Path("result.h5")
    ) -> Contender:
        """A run that writes its result file."""
        options = [f"--threads={threads}", "-o", str(result), "--json", "--log-level=error"]
        command = [str(self.netweave), "run", "scenario.yaml", *options, *words]
        return Contender(command, {"scenario.yaml": json.dumps(scenario, ensure_ascii=False)})

    def check(self, scenario: Scenario) -> Contender:
        command = [str(self.netweave), "check", "scenario.yaml", "--json"]
        return Contender(command, {"scenario.yaml": json.dumps(scenario)})

    def race(self, *contenders: Contender | None, rounds: int | None = None) -> None:
        """Run them in turns, so that a slow spell of the machine falls on all.

        With `rounds`, each runs that often however long it takes.
        """
        for _ in range(rounds or self.repeats):
            for contender in contenders:
                if contender and (rounds or sum(contender.seconds) < ENOUGH_SECONDS):
                    contender.run()
