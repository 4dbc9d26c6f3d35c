"""The package shows nothing, and never zero or -1, for what a flow run does not know."""

import numpy as np
import pandas as pd
import pytest

from netweave import Result, Sweep, figures

FLOW = "--set=engine=flow"
ZOOM = "--set=engine={kind: flow, zoom: {from: 200us, until: 400us}}"


@pytest.fixture
def result_of(netweave):
    def result_of(scenario, *words, name="a.h5"):
        netweave.run(scenario, *words, "-o", name)
        return Result(netweave.folder / name)

    return result_of


def area(series):
    return (np.diff(series.x)[::2] * series.y[::2]).sum()


def test_unknown_cells_load_as_missing(result_of, incast):
    result = result_of(incast, FLOW)
    assert (result.engine, result.zoom_ps) == ("flow", None)
    assert result.links[["drops", "max_queue_bytes", "peak_xoff_use"]].isna().all(axis=None)
    assert result.flows["timeouts"].isna().all()
    assert result.table("counters").isna().all(axis=None)
    assert result.telemetry["paused_ps"].isnull().all()
    assert result.telemetry["tx_bytes"].sum() == result.links["tx_bytes"].sum()


def test_a_file_that_names_no_engine_is_of_packets(root):
    result = Result(root / "tests/stored/version-1/result.h5")
    assert (result.engine, result.zoom_ps) == ("packet", None)
    assert result.links["drops"].dtype == np.int64


def test_a_flow_run_draws_its_load_and_no_queues(result_of, incast):
    packets = figures.of(result_of(incast, name="packets.h5"))
    flows = figures.of(result_of(incast, FLOW))
    assert set(flows) == {"fabric_load", "load_by_link", "rate", "traffic_matrix", "slowdown"}
    carried = [area(found["rate"].series[0]) for found in (flows, packets)]
    assert carried[0] == pytest.approx(carried[1], rel=0.02)


def test_a_job_has_the_figures_of_its_steps_and_collectives(result_of, root):
    trace = str(root / "configs/examples/small-transformer.txt")
    scenario = {
        "topology": {"kind": "star", "hosts": 8, "link": {"rate": "400Gbps"}},
        "transport": {"mtu": "64KiB", "cc": "none"},
        "workloads": [{"kind": "trace", "format": "aicb", "path": trace}],
    }
    packets = figures.of(result_of(scenario, name="packets.h5"))
    flows = figures.of(result_of(scenario, FLOW))
    for name in ("step_split", "bus_bandwidth"):
        assert [len(line.y) for line in flows[name].series] == [
            len(line.y) for line in packets[name].series
        ]
    steps = [sum(part.y[0] for part in each["step_split"].series) for each in (flows, packets)]
    assert steps[0] == pytest.approx(steps[1], rel=0.1)


def test_a_zoom_is_drawn_over_its_own_span(result_of, incast):
    packets = figures.of(result_of(incast, "--set=stop.time=400us", name="packets.h5"))
    result = result_of(incast, "--set=engine={kind: flow, zoom: {from: 0us, until: 400us}}")
    found = figures.of(result)
    assert set(found) == {*packets, "slowdown", "zoom_load_by_link"}
    for name in ("queue", "queue_by_link", "marks_and_drops", "zoom_load_by_link"):
        assert found[name].x.limits == (0, 400)
        assert found[name].title.endswith("in the zoom")
    peaks = [each["queue"].series[0].y.max() for each in (found, packets)]
    assert peaks[0] == pytest.approx(peaks[1], rel=0.2)
    marks = area(found["marks_and_drops"].series[0])
    assert marks == pytest.approx(result.summary["packets"]["ecn_marked"])


def test_a_narrow_zoom_draws_only_its_own_links(result_of, incast):
    zoom = "--set=engine={kind: flow, zoom: {from: 200us, until: 400us, hosts: [1]}}"
    found = figures.of(result_of(incast, zoom))
    heat = found["zoom_load_by_link"]
    assert (heat.x.label, heat.x.limits) == ("Time after 200 µs (µs)", (0, 200))
    ends = {end for name in heat.row_names for end in name.split("→")}
    assert ends == {"host0", "host1", "switch0"}
    assert all(chart.values.min() >= 0 for chart in (heat, found["queue_by_link"]))


def test_the_report_says_what_is_unknown(netweave, result_of, incast):
    def words_of(*names):
        netweave("report", *names, "-o", "a.html")
        return (netweave.folder / "a.html").read_text().partition('<div class="figures')[0]

    result_of(incast, FLOW, name="flow.h5")
    result_of(incast, ZOOM, name="zoom.h5")
    result_of(incast, name="packet.h5")
    alone = words_of("flow.h5")
    assert "ran on the flow engine" in alone
    assert "were not looked for" in alone
    assert not any(label in alone for label in ("Drops", "Pauses", "Deepest queue"))
    assert "from 200 µs to 400 µs on 18 of 18 links" in words_of("zoom.h5")
    assert "<td>Drops</td><td>0</td><td>unknown</td>" in words_of("packet.h5", "flow.h5")
    assert "<td>0</td><td>0 in the zoom</td>" in words_of("packet.h5", "zoom.h5")


@pytest.mark.parametrize("engines", [["packet", "flow"], ["flow", "packet"]])
def test_a_sweep_over_engines_keeps_its_gaps(netweave, tiny, engines):
    netweave("sweep", netweave.write(tiny | {"sweep": {"grid": {"engine": engines}}}), "-o", "out")
    for table in ("links", "telemetry"):
        netweave("export", "out", "--table", table, "-o", "a.parquet")
        stored = pd.read_parquet(netweave.folder / "a.parquet")
        for rows in (stored, Sweep(netweave.folder / "out").table(table)):
            assert list(rows["drops"].isna()) == list(rows["engine"] == "flow")
    netweave("report", "out", "-o", "a.html")
