"""The figures of a run or a sweep.

figures = netweave.figures.of("incast.h5")
netweave.figures.save([figures["queue"], figures["pfc"]], "incast.pdf")
"""

from collections.abc import Sequence
from pathlib import Path

from netweave.charts import Chart
from netweave.dataset import Sweep
from netweave.figures.run import run_charts
from netweave.figures.sweep import sweep_charts
from netweave.output import paper_format, staged
from netweave.program import StrPath
from netweave.result import Result


def of(source: StrPath | Result | Sweep) -> dict[str, Chart]:
    """By name. A figure that would show nothing, as of PFC without a pause, is left out."""
    if not isinstance(source, Result | Sweep):
        source = Sweep(source) if Path(source).is_dir() else Result(source)
    charts = sweep_charts(source) if isinstance(source, Sweep) else run_charts(source)
    return {chart.name: chart for chart in charts}


def save(charts: Chart | Sequence[Chart], path: StrPath) -> None:
    """Writes a PDF or SVG file, with a panel for each chart."""
    from netweave.charts import paper  # a page does not wait for matplotlib

    with staged(path) as temporary:
        paper.write(
            [charts] if isinstance(charts, Chart) else charts, temporary, paper_format(path)
        )
