"""Scenarios and comparisons for the tests of the flow engine."""

import h5py
import pytest

US = 1_000_000
# The median error of a job's time, that of all but the rarest jobs, and that of a zoom's queues.
USUAL, MOST, OF_A_ZOOM = 0.02, 0.1, 0.2
PLAIN = {"kind": "flow", "trials": "off"}
FIRST, SECOND = [0, 2, 4, 6], [1, 3, 5, 7]
SLOW_RECEIVER = {"faults": [{"kind": "slow_receiver", "host": 2, "rate": "10Gbps"}]}


def flows(*rows, **keys):
    """Each row is a source, a destination and a size, and perhaps a start."""
    names = ("src", "dst", "size", "start")
    return {"kind": "flows", "flows": [dict(zip(names, row, strict=False)) for row in rows], **keys}


def all_reduce(size, **keys):
    return {"kind": "collective", "op": "all_reduce", "size": size, **keys}


def star(*workloads, **keys):
    """A byte takes a nanosecond on each link, and a packet is only its payload."""
    return {
        "topology": {"kind": "star", "hosts": 6, "link": {"rate": "8Gbps", "delay": "1us"}},
        "transport": {"cc": "none", "mtu": 1000, "header": 0, "ack": 16},
        "workloads": list(workloads),
        "engine": PLAIN,
    } | keys


def clos(*workloads, spines=1, preset="ib-400g", **keys):
    topology = {"kind": "leaf_spine", "leaves": 4, "hosts_per_leaf": 2, "spines": spines}
    return {"extends": preset, "topology": topology, "workloads": list(workloads), **keys}


def run(netweave, scenario, engine=None, **options):
    scenario = scenario | ({"engine": engine} if engine else {})
    return netweave.run(scenario, "-o", "out.h5", "--threads=1", **options)


def column(netweave, name):
    with h5py.File(netweave.folder / "out.h5") as file:
        return file[name][:]


def finishes(netweave, scenario, engine=None):
    assert run(netweave, scenario, engine)["status"] == "complete"
    return list(column(netweave, "flows/finish_ps") / US)


def agreed_time(netweave, scenario, bound=MOST):
    """The flow engine's time for the run, once that and each job's steps are close to packets'."""
    packets, fluid = (run(netweave, scenario, engine) for engine in ("packet", "flow"))
    assert fluid["status"] == packets["status"] == "complete"
    assert fluid["flows"]["delivered_bytes"] == packets["flows"]["delivered_bytes"]
    assert fluid["sim_time_ps"] == pytest.approx(packets["sim_time_ps"], rel=bound)
    for ours, theirs in zip(fluid["workloads"], packets["workloads"], strict=True):
        if theirs["steps"]["total"]:
            assert ours["step_ps"]["mean"] == pytest.approx(theirs["step_ps"]["mean"], rel=bound)
    return fluid["sim_time_ps"]


# The last packet's second link, four delays, and an acknowledgement on two links.
TAIL = 1 + 4 + 0.032


def after(*times):
    """These times on the wire with their tail, to within one acknowledgement."""
    return pytest.approx([time + TAIL for time in times], abs=0.017)
