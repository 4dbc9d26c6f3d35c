"""Writes a run as a trace for Perfetto's viewer."""

import re

from netweave.arguments import Arguments
from netweave.errors import InputError
from netweave.output import staged
from netweave.perfetto.trace import Trace
from netweave.perfetto.tracks import Tracks
from netweave.program import StrPath
from netweave.requests import suggest
from netweave.result import Result


def rank_ranges(text: str) -> list[range]:
    parts = [re.fullmatch(r"\s*(\d+)(?:\s*-\s*(\d+))?\s*", part) for part in text.split(",")]
    ranges = [range(int(part[1]), int(part[2] or part[1]) + 1) for part in parts if part]
    if len(ranges) < len(parts) or not all(ranges):
        raise InputError(f"--rank: '{text}' is not a list of ranks, as 0,8-15")
    return ranges


def export(
    result: Result,
    output: StrPath,
    begin_ps: int = 0,
    end_ps: int | None = None,
    jobs: list[str] | None = None,
    ranks: list[range] | None = None,
) -> None:
    last = result.summary["sim_time_ps"]
    if begin_ps > last:
        raise InputError(f"--from: the run ended before that, at {last / 1e6:g}us")
    if end_ps is not None and end_ps <= begin_ps:
        raise InputError("--to: must be later than --from")
    names = list(result.workloads["name"])
    for job in jobs or []:
        if job not in names:
            raise InputError(f"--job: there is no '{job}'; {suggest(job, names)}")
    chosen = [row for row, name in enumerate(names) if not jobs or name in jobs]
    with staged(output) as temporary, temporary.open("wb") as file:
        trace = Trace(file, begin_ps, last if end_ps is None else min(end_ps, last))
        Tracks(result, trace, ranks).write(chosen)


def main(arguments: Arguments) -> None:
    ranks = [each for text in arguments.values("rank") for each in rank_ranges(text)]
    export(
        Result(arguments.get("operand")),
        arguments.get("output"),
        int(arguments.get("from", "0")),
        int(arguments.get("to")) if "to" in arguments else None,
        arguments.values("job"),
        ranks or None,
    )
