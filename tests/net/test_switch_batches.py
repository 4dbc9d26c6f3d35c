"""A switch runs a window port by port. Counters by class make it run event by event."""

import h5py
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
LOSSLESS_CASES = {
    "dcqcn": {},
    "hop records": {"transport": {"cc": "hpcc"}},
    "pauses": {"transport": {"cc": "none"}, "switch": {"buffer": "2MB"}},
    "cells and a reserve": {"switch": {"buffer": "4MB", "cell": "208B"}},
}


def run_both_ways(netweave, tmp_path, preset, case):
    incast = [{"src": src, "dst": 0, "size": "1MB", "start": "20us"} for src in (5, 9, 14)]
    scenario = case | {
        "extends": preset,
        "topology": {"kind": "fat_tree", "k": 4} | case.get("topology", {}),
        "workloads": [{"kind": "permutation", "size": "3MB"}, {"kind": "flows", "flows": incast}],
    }
    outcomes = []
    for by_class in ("false", "true"):
        path = tmp_path / f"{by_class}.h5"
        summary = netweave.run(scenario, f"--set=telemetry.by_class={by_class}", "-o", path)
        with h5py.File(path) as result:
            links = {name: column[:].tolist() for name, column in result["links"].items()}
        outcomes.append((summary["digest"], summary["packets"], links))
    assert outcomes[0] == outcomes[1]
    return outcomes[0][2]


@pytest.mark.parametrize("case", CASES)
def test_running_port_by_port_changes_no_result(netweave, tmp_path, case):
    links = run_both_ways(netweave, tmp_path, "htsim-400g", CASES[case])
    assert sum(links["ecn_marks"]) > 0


@pytest.mark.parametrize("case", LOSSLESS_CASES)
def test_running_port_by_port_changes_no_result_under_pfc(netweave, tmp_path, case):
    fast = {"topology": {"link": {"rate": "400Gbps", "delay": "1us"}}}
    links = run_both_ways(netweave, tmp_path, "roce-100g", LOSSLESS_CASES[case] | fast)
    assert max(links["peak_xoff_use"]) > 0
    assert case != "pauses" or sum(links["pauses"]) > 0
