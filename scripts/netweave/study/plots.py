"""A study's panels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from netweave.charts import Axis, Chart, Plot, Series
from netweave.errors import InputError, suggest
from netweave.figures.run import run_charts
from netweave.figures.trends import positions, trend
from netweave.result import Result
from netweave.study.file import Panel, Study
from netweave.study.runs import select


def chart_of_a_run(panel: Panel, runs: pd.DataFrame) -> Chart:
    charts = {chart.name: chart for chart in run_charts(Result(runs["result"].iloc[0]))}
    if panel.chart not in charts:
        hint = suggest(panel.chart, list(charts))
        raise panel.source.error(f"the run has no figure '{panel.chart}'; {hint}")
    return replace(charts[panel.chart], title=panel.title or charts[panel.chart].title)


def plot(study: Study, panel: Panel, runs: pd.DataFrame) -> Plot:
    if panel.x in study.axes:
        labels = pd.Series(runs[panel.x].unique())
        numbers = pd.to_numeric(labels, errors="coerce")
        style = panel.style or ("line" if numbers.notna().all() else "bar")
        numbers = numbers * (np.nan if style in ("bar", "stack") else 1)
        x_axis, places = positions(dict(zip(labels, numbers, strict=True)), panel.x)
        runs = runs.assign(**{panel.x: runs[panel.x].map(places)})
    else:
        x_axis, style = Axis(study.values[panel.x].label), panel.style or "point"
    x_axis.label = panel.x_label or x_axis.label

    series: list[Series] = []
    for labels_of_line, rows in runs.groupby(panel.by, sort=False) if panel.by else [((), runs)]:
        x = rows[panel.x] if panel.x in study.axes else rows[panel.x] * 0 + rows[panel.x].mean()
        # A case keeps its colour in a panel that leaves others out.
        is_case = len(panel.by) == len(panel.y) == 1
        colour = list(study.axes[panel.by[0]]).index(rows[panel.by[0]].iloc[0]) if is_case else None
        for value in panel.y:
            words = [*map(str, labels_of_line), *[study.values[value].label] * (len(panel.y) > 1)]
            series.append(replace(trend(", ".join(words), x, rows[value]), colour=colour))
        if panel.estimate:
            series.append(
                replace(trend("", x, rows[panel.estimate]), error=None, dashed=True, colour=colour)
            )

    # An axis without a positive value cannot be logarithmic.
    x_axis.log |= "x" in panel.log and any((each.x > 0).any() for each in series)
    y_axis = Axis(panel.y_label or study.values[panel.y[0]].label)
    y_axis.log = "y" in panel.log and any((each.y > 0).any() for each in series)
    if style in ("line", "point") and not y_axis.log:
        tops = [each.y + np.nan_to_num(0 if each.error is None else each.error) for each in series]
        if not any((each.y < 0).any() for each in series):
            y_axis.limits = (0, 1.08 * (np.nanmax(np.concatenate(tops), initial=0) or 1))
    return Plot(name=panel.title, title=panel.title, x=x_axis, y=y_axis, series=series, style=style)


def panels(study: Study, runs: pd.DataFrame) -> list[Chart]:
    """A small form may have left out all the cases of a panel, which is then left out too."""
    shown = [(panel, select(runs, panel.where)) for panel in study.panels]
    if all(rows.empty for _, rows in shown):
        raise InputError(f"{study.path}: no plot shows a case of the small form; leave out -o")
    return [
        chart_of_a_run(panel, rows) if panel.chart else plot(study, panel, rows)
        for panel, rows in shown
        if not rows.empty
    ]
