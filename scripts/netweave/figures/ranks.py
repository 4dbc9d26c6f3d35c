"""What a job's ranks did, and when."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from netweave.charts import Axis, Chart, Plot, Series, Spans, Timeline, named_ticks
from netweave.figures.clock import Clock, readable_time, time_unit

MOST_RANKS = 24
MOST_SPANS = 400  # in one strip of a rank
MOST_BARS = 64
STRIP_OFFSET = 0.21  # how far compute stands above a rank's line, and communication below
PARALLELISMS = ("tensor", "context", "pipeline", "expert", "data", "other")
PARTS = ("compute", *PARALLELISMS, "bubble", "straggler", "idle")  # each keeps its colour


def spread(ranks: pd.Series) -> list[int]:
    every = np.unique(ranks)
    picks = np.unique(np.linspace(0, len(every) - 1, MOST_RANKS).round().astype(int))
    return [int(rank) for rank in every[picks]]


def sampled(strip: pd.DataFrame) -> pd.DataFrame:
    """What ran at each of MOST_SPANS instants, which keeps the shares that joining would not."""
    edges = np.linspace(strip["start_ps"].min(), strip["finish_ps"].max(), MOST_SPANS + 1)
    instants = (edges[:-1] + edges[1:]) / 2
    parts = []
    for label, spans in strip.groupby("label"):
        begun, ended = (
            np.searchsorted(np.sort(spans[name]), instants) for name in ("start_ps", "finish_ps")
        )
        turns = edges[np.flatnonzero(np.diff(begun > ended, prepend=False, append=False))]
        times = {"start_ps": turns[::2], "finish_ps": turns[1::2]}
        parts.append(
            pd.DataFrame(times | {"label": label, "name": "several", "row": strip["row"].iloc[0]})
        )
    return pd.concat(parts)


def tasks_as_spans(tasks: pd.DataFrame) -> pd.DataFrame:
    tasks = tasks[~tasks["kind"].isin(["idle", "mark", "join"])]
    computes = tasks["kind"] == "compute"
    return tasks.assign(
        label=np.where(computes, "compute", tasks["parallelism"].astype(str)),
        strip=np.where(computes, -STRIP_OFFSET, STRIP_OFFSET),
    )


def steps_as_spans(steps: pd.DataFrame) -> pd.DataFrame:
    even = steps["step"] % 2 == 0
    return steps.assign(
        label=np.where(even, "even step", "odd step"),
        name="step " + steps["step"].astype(str),
        strip=0.0,
    )


def timeline(job: str, steps: pd.DataFrame, tasks: pd.DataFrame, clock: Clock) -> Iterator[Chart]:
    if tasks.empty and steps.empty:
        return
    if len(tasks):
        spans = tasks_as_spans(tasks)
        caption = "Compute is above a rank's line; below it is communication, by parallelism."
    else:
        spans = steps_as_spans(steps)
        caption = "For each rank's compute and communication, give the job `timeline: on`."
    if spans.empty:
        return
    ranks = spread(spans["rank"])
    if len(ranks) < (total := spans["rank"].nunique()):
        caption += f" These are {len(ranks)} of {total:,} ranks."
    spans = spans[spans["rank"].isin(ranks)]
    spans = spans.assign(row=np.searchsorted(ranks, spans["rank"]) + spans["strip"])
    strips = [strip for _, strip in spans.groupby("row")]
    if any(len(strip) > MOST_SPANS for strip in strips):
        caption += f" Busy ranks are sampled at {MOST_SPANS} instants."
    spans = pd.concat(sampled(strip) if len(strip) > MOST_SPANS else strip for strip in strips)
    kinds: list[Spans] = []
    for label, of in spans.groupby("label"):
        lengths = map(readable_time, of["finish_ps"] - of["start_ps"])
        notes = [f"{name[:60]}: {length}" for name, length in zip(of["name"], lengths, strict=True)]
        times = clock(of["start_ps"]), clock(of["finish_ps"])
        colour = PARTS.index(str(label)) if label in PARTS else len(kinds)
        kinds.append(Spans(str(label), of["row"].to_numpy(), *times, notes, colour))
    ticks = named_ticks([str(rank) for rank in ranks])
    yield Timeline(
        name="timeline",
        title=f"Ranks of {job}",
        caption=caption,
        x=clock.axis(),
        y=Axis("Rank", limits=(len(ranks) - 0.5, -0.5), ticks=ticks),
        kinds=kinds,
    )


def compute_by_rank(job: str, steps: pd.DataFrame) -> Iterator[Chart]:
    """A straggler computes for longer, and is the one that does not wait."""
    if steps.empty or not steps["compute_ps"].any():
        return
    totals = steps.groupby("rank")[["compute_ps", "wait_ps"]].sum()
    per_bar = -(-len(totals) // MOST_BARS)
    shown = totals.loc[totals["compute_ps"].groupby(np.arange(len(totals)) // per_bar).idxmax()]
    unit, size = time_unit(totals.sum(axis="columns").max())
    x = np.arange(len(shown), dtype=float)
    names = [str(rank) for rank in shown.index]
    notes = [f"Rank {name}" for name in names]
    yield Plot(
        name="compute_by_rank",
        title=f"Compute by rank of {job}",
        caption=f"A bar is the rank that computed longest of {per_bar}." if per_bar > 1 else "",
        x=Axis("Rank", ticks=named_ticks(names, 8)),
        y=Axis(f"Time ({unit})"),
        series=[
            Series(name, x, shown[f"{name}_ps"].to_numpy() / size, notes=notes, colour=colour)
            for name, colour in (("compute", 0), ("wait", len(PARTS) - 1))
        ],
        style="stack",
    )
