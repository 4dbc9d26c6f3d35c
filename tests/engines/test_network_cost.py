"""Each job's step alone and on a free network, under both engines."""

import pytest
from flow_tools import MOST, US, all_reduce, run


@pytest.mark.parametrize(("engine", "bound"), [("packet", 0), ("flow", MOST)])
def test_network_cost_gives_each_job_its_step_alone_and_for_free(netweave, engine, bound):
    jobs = [all_reduce("8MB", hosts=hosts) for hosts in ([0, 4], [1, 5])]
    topology = {"kind": "leaf_spine", "leaves": 2, "hosts_per_leaf": 4, "spines": 1}
    scenario = {"extends": "roce-100g", "topology": topology, "nccl": {"launch": "8us"}}
    shared = run(netweave, scenario | {"workloads": jobs}, "packet")["workloads"]
    costed = run(netweave, scenario | {"workloads": jobs, "network_cost": True}, engine)
    for job, ours, theirs in zip(jobs, costed["workloads"], shared, strict=True):
        alone = run(netweave, scenario | {"workloads": [job]}, "packet")["step_ps"]["mean"]
        cost, step = ours["network_cost"], ours["step_ps"]["mean"]
        assert cost["alone_step_ps"] == pytest.approx(alone, rel=bound)
        assert cost["over_alone"] == pytest.approx(theirs["step_ps"]["mean"] / alone, rel=bound)
        # On a free network, a call between servers costs only its launch.
        assert cost["free_step_ps"] == pytest.approx(8 * US, abs=10)
        assert cost["over_free"] == pytest.approx(step / cost["free_step_ps"])
