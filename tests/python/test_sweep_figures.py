"""A sweep's figures compare like with like."""

import itertools

import pandas as pd
import pytest

from netweave import Sweep, figures
from netweave.report import text


def made_up(tmp_path, runs, metric):
    """A sweep with these parameters, whose slowdown is a function of them."""
    (tmp_path / "manifest.json").write_text(
        '{"format_version": 1, "parameters": [], "sweeps": [{}]}'
    )
    sweep = Sweep(tmp_path)
    sweep.parameters = [name for name in runs if name != "repeat"]
    sweep.magnitudes = runs[sweep.parameters].astype(float)
    sweep.summary = runs.assign(**{"status": "complete", "slowdown.p99": runs.eval(metric)})
    return sweep


@pytest.fixture
def grid():
    rows = itertools.product([0, 1, 2], [1, 2, 4, 8], [1, 2, 3], [0, 1])
    return pd.DataFrame(rows, columns=["x", "n", "size", "repeat"])


@pytest.mark.parametrize("gap", ["filtered", "stalled", "one repeat pending"])
def test_an_average_covers_the_same_combinations_everywhere(tmp_path, grid, gap):
    lacking = (grid.x > 0) & (grid.n == 8)
    if gap == "one repeat pending":
        lacking &= grid["repeat"] == 1
    sweep = made_up(tmp_path, grid[~lacking] if gap == "filtered" else grid, "x + 30 * n * size")
    if gap != "filtered":
        sweep.summary.loc[lacking, "status"] = gap.split()[-1]
    found = figures.of(sweep)
    plot, heat = found["slowdown.p99:x"], found["slowdown.p99:x:size"]
    # The mean n of 1, 2 and 4 is 7/3, and the mean size is 2.
    assert list(plot.series[0].y) == pytest.approx([140, 141, 142])
    assert "3 of their 12 combinations" in plot.caption
    assert list(heat.values[0]) == pytest.approx([70, 71, 72])
    assert "1 of their 4 combinations" in heat.caption


def test_a_derived_parameter_makes_no_gap(tmp_path, grid):
    sweep = made_up(tmp_path, grid.assign(total=grid.x + grid.n), "total")
    plot = figures.of(sweep)["slowdown.p99:x"]
    assert list(plot.series[0].y) == pytest.approx([3.75, 4.75, 5.75])
    assert "Left out" not in plot.caption


def test_points_with_nothing_in_common_are_not_averaged(tmp_path):
    runs = pd.DataFrame({"x": [0, 1] * 5, "n": range(10), "repeat": 0})
    plot = figures.of(made_up(tmp_path, runs, "n + 1"))["slowdown.p99:x"]
    assert (plot.style, list(plot.series[0].y)) == ("point", list(range(1, 11)))


def test_sweeps_in_one_folder_are_not_repeats(netweave, tiny):
    path = netweave.write(tiny | {"sweep": {"grid": {"topology.hosts": [2, 3]}}})
    for rate in ("10Gbps", "100Gbps"):
        netweave("sweep", path, "-o", "out", f"--set=topology.link.rate={rate}")
    sweep = Sweep(netweave.folder / "out")
    lines = figures.of(sweep)["fct_ps.p99:topology.hosts"].series
    assert {line.name: list(line.y) for line in lines} == {
        f"sweep = {name}": pytest.approx(list(rows["fct_ps.p99"] / 1e6))
        for name, rows in sweep.summary.groupby("sweep")
    }
    assert [line.error for line in lines] == [None, None]


def test_a_parameter_that_some_runs_lack(netweave, tiny):
    hosts = {"topology.hosts": [2, 3]}
    union = [{"grid": hosts}, {"grid": hosts | {"$n": [2, 4]}}]
    netweave("sweep", netweave.write(tiny | {"sweep": {"union": union}}), "-o", "out")
    sweep = Sweep(netweave.folder / "out")
    found = figures.of(sweep)
    names = [line.name for line in found["fct_ps.p99:topology.hosts"].series]
    assert names == ["$n unset", "$n = 2", "$n = 4"]
    assert list(found["fct_ps.p99:$n"].x.ticks.values()) == ["2", "4"]
    assert "<td>2, 4</td>" in text.of_sweep(sweep).before
