"""The flow engine across a change of the circuits, against packets."""

import pytest
from flow_tools import agreed_time, flows, run

WARNING = "the circuits under second changed at 1.1ms"


def two_jobs(second=None, **circuits):
    """The circuits are set again for the second, under DCQCN and go-back-N."""
    job = {"kind": "collective", "op": "all_to_all", "size": "8MiB"}
    return {
        "extends": "dgx-h100-roce",
        "topology": {
            "kind": "optical_pods",
            "servers": 4,
            "servers_per_pod": 1,
            "servers_per_leaf": 1,
            "circuits": {"dark": "100us"} | circuits,
        },
        "workloads": [
            job | {"name": "first", "ranks": 16},
            (second or job) | {"name": "second", "start": "1ms"},
        ],
    }


def rewiring_warnings(summary):
    return [text for text in summary["warnings"] if text.startswith(WARNING)]


@pytest.mark.parametrize("ring", [True, False], ids=["moves", "waits"])
def test_a_call_that_meets_a_rewiring_takes_as_long_as_its_packets(netweave, ring):
    agreed_time(netweave, two_jobs(ring=ring), bound=0.02)


def test_so_do_flows_that_meet_it_together(netweave):
    rows = [(host, (host + 16) % 32, "8MB") for host in range(32)]
    agreed_time(netweave, two_jobs(flows(*rows)), bound=0.02)


@pytest.mark.parametrize(
    "engine",
    [{"trials": {"hops": 10_000}}, {"zoom": {"until": "100us"}}],
    ids=["too_large", "zoom_elsewhere"],
)
def test_a_rewiring_that_is_met_as_fluid_gets_a_warning(netweave, engine):
    job = {"kind": "collective", "op": "all_to_all", "size": "16MiB"}
    summary = run(netweave, two_jobs(job), {"kind": "flow", "checks": 0} | engine)
    assert summary["status"] == "complete"
    assert len(rewiring_warnings(summary)) == 1


def test_packets_in_its_place_need_no_warning(netweave):
    assert run(netweave, two_jobs(), "flow")["warnings"] == []
