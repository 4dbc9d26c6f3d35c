"""Zooms, beside the same span of a packet run."""

import numpy as np
import pytest
from flow_tools import (
    MOST,
    OF_A_ZOOM,
    SECOND,
    US,
    USUAL,
    after,
    all_reduce,
    clos,
    column,
    finishes,
    flows,
    run,
    star,
)


def incast_beside_a_ring():
    incast = {"kind": "incast", "name": "burst", "senders": [2, 4, 6], "dst": 0, "size": "4MB"}
    ring = all_reduce("8MiB", hosts=SECOND, algorithm="ring", name="ring")
    switch = {"threshold": {"kind": "static", "limit": "200KB"}}
    keys = {"switch": switch, "transport": {"cc": "none"}, "telemetry": {"interval": "50us"}}
    return clos(incast, ring, preset="roce-100g", **keys)


def zoom(**keys):
    return {"kind": "flow", "zoom": {"from": "300us", "until": "600us"} | keys}


def in_the_span(netweave, name):
    starts = column(netweave, "telemetry/start_ps")
    return column(netweave, f"telemetry/{name}")[(starts >= 300 * US) & (starts < 600 * US)]


def zoomed_links(netweave):
    return column(netweave, "links/max_queue_bytes") >= 0


@pytest.mark.parametrize(
    "keys", [{}, {"workloads": ["burst"]}, {"workloads": [1]}, {"hosts": [0]}], ids=str
)
def test_a_zoom_has_the_queues_and_pauses_of_packets(netweave, keys):
    def figures():
        queues, paused = (in_the_span(netweave, name) for name in ("max_queue_bytes", "paused_ps"))
        return queues[:, links].max(), paused[:, links].sum()

    summary = run(netweave, incast_beside_a_ring(), zoom(**keys))
    span = summary["engine"]["zoom_from_ps"], summary["engine"]["zoom_until_ps"]
    assert span == (300 * US, 600 * US)
    links = zoomed_links(netweave)
    assert links.all() == (not keys)
    ours = figures()
    packets = run(netweave, incast_beside_a_ring(), "packet")
    assert min(ours) > 0
    assert ours == pytest.approx(figures(), rel=OF_A_ZOOM)
    assert summary["sim_time_ps"] == pytest.approx(packets["sim_time_ps"], rel=MOST)


def test_the_rest_of_the_traffic_loads_the_links_of_a_zoom(netweave):
    scenario = star(flows((1, 0, "1MB")), flows((2, 0, "1MB")), telemetry={"interval": "50us"})
    assert finishes(netweave, scenario, zoom(workloads=[0])) == pytest.approx([2000] * 2, rel=MOST)
    sent = in_the_span(netweave, "tx_bytes")[:, column(netweave, "links/dst") == 0]
    assert sent.sum() == pytest.approx(300_000, rel=USUAL)


def test_a_zoom_of_a_host_holds_the_links_of_its_acknowledgements(netweave):
    run(netweave, star(flows((0, 1, "1MB"), (2, 3, "1MB"))), zoom(hosts=[0]))
    sources, destinations = (column(netweave, f"links/{end}") for end in ("src", "dst"))
    assert list(zoomed_links(netweave)) == list(np.minimum(sources, destinations) < 2)


def test_each_pause_of_a_zoom_has_its_resume(netweave):
    summary = run(netweave, incast_beside_a_ring(), zoom())
    times, kinds, links = (column(netweave, f"events/{key}") for key in ("time_ps", "kind", "link"))
    assert (times.min(), times.max()) == (300 * US, 600 * US)
    for link in set(links):
        assert list(kinds[links == link]) == [0, 1] * ((links == link).sum() // 2)
    assert len(kinds) == 2 * summary["pfc"]["pauses"]


def test_a_warm_up_fills_the_queues_before_the_span(netweave):
    def paused_at_first(warm_up):
        run(netweave, incast_beside_a_ring(), zoom(warm_up=warm_up))
        return column(netweave, "events/time_ps").min() == 300 * US

    assert paused_at_first("200us")
    assert not paused_at_first(0)


@pytest.mark.parametrize("until", ["400us", "600us", "900us"])
def test_a_call_goes_on_from_where_a_zoom_leaves_it(netweave, until):
    job = all_reduce("32MiB", iterations=4)
    topology = {"servers": 2, "server": {"gpus": 4}}
    scenario = {"extends": "dgx-h100-roce", "topology": topology, "workloads": [job]}
    engine = {"kind": "flow", "checks": 0}
    plain = run(netweave, scenario, engine)["sim_time_ps"]
    zoomed = run(netweave, scenario, zoom(until=until, warm_up="300us") | engine)["sim_time_ps"]
    assert zoomed == pytest.approx(plain, rel=USUAL)


def test_a_zoom_that_ends_before_an_acknowledgement_waits_for_it(netweave):
    engine = zoom(**{"from": 0, "until": "4.5us"})
    assert finishes(netweave, star(flows((0, 1, "1KB"))), engine) == after(1)


def test_a_zoom_after_the_end_is_reported(netweave):
    (warning,) = run(netweave, star(flows((0, 1, "1KB"))), zoom())["warnings"]
    assert "engine.zoom: has no effect" in warning


def test_a_zoom_that_follows_nothing_is_refused(netweave):
    scenario = star(flows((0, 1, "1MB")), engine={"kind": "flow", "zoom": {"hosts": [5]}})
    assert "follows no traffic" in netweave("run", netweave.write(scenario), code=2).stderr
