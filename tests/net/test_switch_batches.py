"""A lossy switch runs a window port by port. Counters by class make it run event by event."""

import pytest

SHALLOW_MARKS = {"kmin": "8KB", "kmax": "60KB", "pmax": 0.5}
CASES = {
    "random marks": {"switch": {"ecn": SHALLOW_MARKS}},
    "marks at enqueue": {"switch": {"ecn": {"kmin": "150KB", "kmax": "300KB", "at": "enqueue"}}},
    "queues that overflow": {"switch": {"threshold": {"kind": "static", "limit": "200KB"}}},
    "a shared buffer": {"switch": {"buffer": "1500KB", "threshold": "dynamic", "cell": "208B"}},
    "one class": {"transport": {"ack_class": "data"}},
    "fractions of a picosecond": {"topology": {"link": {"rate": "370Gbps"}}},
    "short links": {"topology": {"link": {"delay": "50ns"}}, "switch": {"latency": "600ns"}},
}


@pytest.mark.parametrize("case", CASES)
def test_running_port_by_port_changes_no_result(netweave, case):
    incast = [{"src": src, "dst": 0, "size": "1MB", "start": "20us"} for src in (5, 9, 14)]
    scenario = CASES[case] | {
        "extends": "htsim-400g",
        "topology": {"kind": "fat_tree", "k": 4} | CASES[case].get("topology", {}),
        "workloads": [{"kind": "permutation", "size": "3MB"}, {"kind": "flows", "flows": incast}],
    }
    by_port = netweave.run(scenario)
    by_event = netweave.run(scenario, "--set=telemetry.by_class=true")
    assert by_port["packets"]["ecn_marked"] > 0
    assert (by_port["digest"], by_port["packets"]) == (by_event["digest"], by_event["packets"])
