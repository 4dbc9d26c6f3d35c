"""Writes one HTML page, or a PDF or SVG figure, of a run, of two side by side, or of a sweep."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from netweave.arguments import Arguments
from netweave.charts import Chart, share_scales
from netweave.dataset import Sweep
from netweave.errors import InputError
from netweave.figures import save
from netweave.figures.run import run_charts
from netweave.figures.sweep import sweep_charts
from netweave.output import PAPER_FORMATS, staged
from netweave.report import page, text
from netweave.requests import suggest
from netweave.result import Result


def check(paths: Sequence[Path], output: Path, metrics: Sequence[str]) -> None:
    if output.suffix.lower() not in (".html", ".htm", *PAPER_FORMATS):
        raise InputError(f"{output}: must end in .html, .pdf or .svg")
    if len(paths) > 1 and any(path.is_dir() for path in paths):
        raise InputError("only two result files can be set side by side; give a sweep alone")
    if metrics and not paths[0].is_dir():
        raise InputError("--metric: applies only to a sweep's folder")


def paired(columns: Sequence[Sequence[Chart]], wanted: Sequence[str]) -> list[list[Chart | None]]:
    """A row for each figure, with each run's chart of that name."""
    by_name = [{chart.name: chart for chart in column} for column in columns]
    names = list(dict.fromkeys(name for run in sorted(by_name, key=len)[::-1] for name in run))
    for name in wanted:
        if name not in names:
            raise InputError(f"--figure: there is no '{name}' here; {suggest(name, names)}")
    rows = [[column.get(name) for column in by_name] for name in wanted or names]
    for row in rows:
        if len(row) == 2 and row[0] and row[1]:
            share_scales(row[0], row[1])
    return rows


def main(arguments: Arguments) -> None:
    paths = [Path(each) for each in arguments.values("operand")]
    output, metrics = Path(arguments.get("output")), arguments.values("metric")
    check(paths, output, metrics)
    names = [path.name for path in paths]
    names = names if len(set(names)) == len(paths) else [str(path) for path in paths]
    source: Sweep | list[Result]
    if paths[0].is_dir():
        source = Sweep(paths[0])
        columns = [list(sweep_charts(source, metrics))]
    else:
        source = [Result(path) for path in paths]
        longest = max(result.summary["sim_time_ps"] for result in source)
        columns = [list(run_charts(result, longest)) for result in source]
    rows = paired(columns, arguments.values("figure"))

    if output.suffix.lower() in PAPER_FORMATS:
        panels = [
            replace(chart, title=f"{chart.title}: {name}") if len(paths) > 1 else chart
            for row in rows
            for name, chart in zip(names, row, strict=True)
            if chart
        ]
        if not panels:
            raise InputError(f"{paths[0]}: has nothing to draw")
        save(panels, output)
    else:
        head = text.of_sweep(source) if isinstance(source, Sweep) else text.of_runs(source, names)
        with staged(output) as temporary:
            temporary.write_text(page.page(head, rows, names), "utf-8", errors="replace")
