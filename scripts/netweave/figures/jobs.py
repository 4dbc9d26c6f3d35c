"""Collectives and steps."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from netweave.charts import Axis, Chart, Plot, Series, named_ticks
from netweave.figures import ranks
from netweave.figures.clock import Clock, readable_time, time_unit
from netweave.result import Result
from netweave.tables import read_table, reading

MOST_JOBS = 4
MOST_KINDS = 8
MOST_POINTS = 600  # of a kind
MOST_BARS = 50
KIND_COLUMNS = ("workload", "op", "ranks", "servers", "parallelism")
WHOLE_SIZE_OPERATIONS = ("broadcast", "reduce", "send", "send_recv")
# The summary's keys for collectives whose figures may be averaged, with their names.
COLLECTIVE_KINDS = {
    f"collectives.{parallelism}.{key}": f"{parallelism}, {place}"
    for parallelism in ranks.PARALLELISMS
    for key, place in (("scale_up", "scale-up"), ("fabric", "fabric"))
}


def bus_gigabytes_per_second(calls: pd.DataFrame) -> pd.Series:
    """As nccl-tests counts it, so that it compares with a link's rate."""
    share = ((calls["ranks"] - 1) / calls["ranks"]).mask(calls["op"].isin(WHOLE_SIZE_OPERATIONS), 1)
    share = share.mask(calls["op"] == "all_reduce", 2 * share)
    return 1e3 * share * calls["bytes"] / (calls["finish_ps"] - calls["start_ps"])


def _kinds_of(all_calls: pd.DataFrame, result: Result) -> "pd.Categorical[str]":
    """The name of each call's kind. Calls may be millions, so only one of each kind is named."""
    keys = [key for key in KIND_COLUMNS if key in all_calls]
    codes = all_calls.groupby(keys, sort=False, observed=True).ngroup().to_numpy()
    calls = all_calls.iloc[np.unique(codes, return_index=True)[1]]
    names = calls["op"].astype(str) + " on " + calls["ranks"].astype(str)
    if "parallelism" in calls:  # older files lack it
        names = names.mask(calls["servers"] == 1, names + " in a server")
        names = names.mask(
            calls["parallelism"] != "other", calls["parallelism"].astype(str) + " " + names
        )
    if calls["workload"].nunique() > 1:
        names = calls["workload"].map(result.workloads["name"]) + ": " + names
    return pd.Categorical(names).take(codes)


def _rated_calls(result: Result) -> pd.DataFrame:
    """The calls that moved data. They may be millions, so their text is read as codes."""
    with reading(result.path, "a result with whole collectives") as file:
        group = file["collectives"]
        columns = [*KIND_COLUMNS, "algorithm", "bytes", "start_ps", "finish_ps"]
        calls = read_table(group, [name for name in columns if name in group], text="category")
    moved = (calls["finish_ps"] > calls["start_ps"]) & (calls["ranks"] > 1) & (calls["bytes"] > 0)
    # The ideal network sends nothing, so a call's time there is only waiting.
    calls = calls[moved & (calls["algorithm"] != "ideal")]
    if calls.empty:
        return calls
    return calls[["bytes", "start_ps"]].assign(
        rate=bus_gigabytes_per_second(calls), kind=_kinds_of(calls, result)
    )


def bus_bandwidth(result: Result, clock: Clock) -> Iterator[Chart]:
    calls = _rated_calls(result)
    if calls.empty:
        return
    totals = calls.groupby("kind", observed=True)["bytes"].sum()
    kinds = sorted(totals.nlargest(MOST_KINDS).index)
    caption = f"The {MOST_KINDS} largest of {len(totals)} kinds. " * (len(totals) > MOST_KINDS)
    over_time, by_size = [], []
    for kind in kinds:
        own = calls[calls["kind"] == kind].sort_values("rate", kind="stable")
        # Evenly by rate, so that the slowest and the fastest remain.
        kept = own.iloc[np.unique(np.linspace(0, len(own) - 1, MOST_POINTS).round().astype(int))]
        notes = [f"{size:,} B" for size in kept["bytes"]]
        over_time.append(
            Series(kind, clock(kept["start_ps"]), kept["rate"].to_numpy(), notes=notes)
        )
        medians = own.groupby("bytes")["rate"].median()
        medians = medians.iloc[:: -(-len(medians) // MOST_POINTS)]
        by_size.append(Series(kind, medians.index.to_numpy() / 1e6, medians.to_numpy()))
    y = Axis("Bus bandwidth (GB/s)", limits=(0, 1.05 * calls["rate"].max()))
    yield Plot(
        name="bus_bandwidth",
        title="Bus bandwidth of each collective",
        caption=caption + "At its start. Its time includes the wait for its last rank.",
        x=clock.axis(),
        y=y,
        series=over_time,
        style="point",
    )
    if calls["bytes"].nunique() > 1:
        yield Plot(
            name="bus_bandwidth_by_size",
            title="Bus bandwidth by size",
            caption=caption + "The median of the collectives of a size.",
            x=Axis("Size (MB)", log=True),
            y=replace(y),
            series=by_size,
        )


def step_split(job: str, steps: pd.DataFrame, clock: Clock) -> Iterator[Chart]:
    steps = steps[steps["finish_ps"] >= 0].reset_index(drop=True)
    if not steps["compute_ps"].any():
        return
    per_bar = -(-len(steps) // MOST_BARS)
    columns = {
        name: f"{'exposed_' * (name in ranks.PARALLELISMS)}{name}_ps" for name in ranks.PARTS
    }
    means = steps[list(columns.values())].groupby(steps.index // per_bar).mean()
    x = np.arange(len(means), dtype=float)
    lengths = means.sum(axis="columns")
    unit, size = time_unit(clock.longest)
    series = []
    for name, column in columns.items():
        if means[column].any():
            shares = zip(means[column], lengths, strict=True)
            notes = [f"{readable_time(part)}, {part / (whole or 1):.1%}" for part, whole in shares]
            label = f"{name} {means[column].sum() / lengths.sum():.0%}"
            y = means[column].to_numpy() / size
            series.append(Series(label, x, y, notes=notes, colour=ranks.PARTS.index(name)))
    yield Plot(
        name="step_split",
        title=f"Steps of {job}",
        caption="The mean rank's time. Communication counts where no compute hides it."
        + f" A bar is the mean of {per_bar} steps." * (per_bar > 1),
        x=Axis(
            "Step",
            limits=(-1, len(x)),
            ticks=named_ticks([str(n * per_bar) for n in means.index], 10),
        ),
        y=Axis(f"Time ({unit})", limits=(0, 1.05 * lengths.max() / size)),
        series=series,
        style="stack",
    )


def charts(result: Result, clock: Clock) -> Iterator[Chart]:
    """The figures of later jobs than the first have their workload's number in their names."""
    rank_steps, tasks = (
        result.table(name) if name in result.tables else pd.DataFrame({"workload": []})
        for name in ("ranks", "timeline")
    )
    jobs = list(dict.fromkeys([*tasks["workload"].unique(), *rank_steps["workload"].unique()]))
    for index, workload in enumerate(jobs[:MOST_JOBS]):
        job = result.workloads["name"][workload]
        own_steps, own_ranks, own_tasks = (
            table[table["workload"] == workload] for table in (result.steps, rank_steps, tasks)
        )
        for chart in (
            *ranks.timeline(job, own_ranks, own_tasks, clock),
            *step_split(job, own_steps, clock),
            *ranks.compute_by_rank(job, own_ranks),
        ):
            chart.name += f":{workload}" * (index > 0)
            chart.caption += f" Only {MOST_JOBS} of {len(jobs)} jobs are drawn." * (
                len(jobs) > MOST_JOBS
            )
            yield chart
    yield from bus_bandwidth(result, clock)
