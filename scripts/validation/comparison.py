"""What a comparison is, and how netweave is run for one."""

import csv
import json
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, str]
Summary = dict[str, Any]
PS_PER_US = 1e6


@dataclass(frozen=True)
class Figure:
    name: str
    ours: float
    theirs: float
    tolerance: float | None  # relative; None asks for a count of the same order

    @property
    def error(self) -> str:
        return f"{self.ours / self.theirs - 1:+.1%}" if self.theirs else "-"

    @property
    def bound(self) -> str:
        return "3x" if self.tolerance is None else f"{self.tolerance:.0%}"

    @property
    def agrees(self) -> bool:
        if self.tolerance is None:
            return max(self.ours, self.theirs) <= 3 * max(1, min(self.ours, self.theirs))
        return abs(self.ours - self.theirs) <= self.tolerance * self.theirs


@dataclass(frozen=True)
class Program:
    """netweave, working in a scratch folder."""

    path: Path
    folder: Path
    seeds: int

    def __call__(self, *words: str | Path) -> str:
        done = subprocess.run([self.path, *words], cwd=self.folder, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"netweave ended with {done.returncode}:\n{done.stderr}")
        return done.stdout

    def run(self, scenario: Path, seed: int, *words: str) -> Summary:
        options = ["--json", "--threads=1", f"--seed={seed}", "--set=telemetry=off", *words]
        summary: Summary = json.loads(self("run", scenario, *options))
        if summary["status"] != "complete":
            raise RuntimeError(f"the run ended as {summary['status']}")
        return summary

    def table(self, result: str, name: str) -> list[Row]:
        return list(csv.DictReader(self("export", result, "--table", name).splitlines()))


@dataclass(frozen=True)
class Case:
    name: str
    is_quick: bool
    measure: Callable[[Program], Sequence[Figure]]


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
