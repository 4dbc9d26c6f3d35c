"""What the comparisons of the engines share: a line for each seed, and the count of failures."""

import csv
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from validation.engine_runs import Run


@dataclass
class Outcome:
    seed: int
    cells: dict[str, str]
    left_out: str = ""  # why packets give nothing to compare with
    failure: str = ""  # why the flow engine gave no answer

    def accepts_packets(self, run: Run) -> bool:
        if not run.is_complete:
            self.left_out = f"packets {run.problem}"
        return run.is_complete

    def accepts_flow(self, run: Run) -> bool:
        if not run.is_complete:
            self.failure = run.problem
        return run.is_complete

    @property
    def row(self) -> dict[str, str]:
        reasons = {"left_out": self.left_out, "flow_failure": self.failure}
        return {"seed": str(self.seed), **self.cells, **reasons}


Case = TypeVar("Case", bound=Outcome)


def write_csv(path: Path, rows: Sequence[dict[str, str]]) -> None:
    columns = dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(columns))
        writer.writeheader()
        writer.writerows(rows)


def seeds_of(cases: Sequence[Outcome]) -> str:
    return str(len(cases)) + (f" (seeds {','.join(str(c.seed) for c in cases)})" if cases else "")


def study(
    measure: Callable[[int], Case],
    report: Callable[[Sequence[Case]], Iterable[str]],
    seeds: Sequence[int],
    jobs: int,
    table: Path | None,
) -> bool:
    """Print the comparison. True if there was one, and the flow engine completed every run."""
    cases = []
    with ThreadPoolExecutor(jobs) as pool:
        for case in pool.map(measure, seeds):
            cases.append(case)
            cells = (
                f"{key}={cell}" for key, cell in case.row.items() if cell not in ("", "preset")
            )
            print(*cells, flush=True)
    if table:
        write_csv(table, [case.row for case in cases])
    kept, failed = [c for c in cases if not c.left_out], [c for c in cases if c.failure]
    print(f"\nLeft out: {seeds_of([case for case in cases if case.left_out])}")
    print(f"Refused or failed by the flow engine, and counted as wrong: {seeds_of(failed)}")
    if kept:
        print(*report(kept), sep="\n")
    return bool(kept) and not failed
