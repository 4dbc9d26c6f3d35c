"""Jobs that share aggregation slots, and trees that are rebuilt, as a user meets them."""

import h5py
import pytest

US = 1_000_000
MIB = 1 << 20
RACKS = {"kind": "leaf_spine", "leaves": 4, "hosts_per_leaf": 2, "spines": 4}
KINDS = ["sharp", "switchml", "atp"]


def job(size, op="all_reduce", **keys):
    return {"kind": "collective", "op": op, "size": size, "algorithm": "sharp", **keys}


def scenario(aggregation, *workloads, topology=RACKS, **keys):
    return {
        "extends": "roce-100g",
        "topology": topology,
        "switch": {"aggregation": {"payload": 1000} | aggregation},
        "workloads": list(workloads),
        **keys,
    }


def steps(summary):
    assert (summary["status"], summary["warnings"]) == ("complete", [])
    return [workload["step_ps"]["mean"] for workload in summary["workloads"]]


def test_several_jobs_on_few_slots_beat_a_fixed_split(netweave):
    def times(aggregation, gap):
        jobs = [
            job(4 * MIB, hosts=list(range(first, 16, 4)), start=f"{first * gap}us")
            for first in range(4)
        ]
        star = {"kind": "star", "hosts": 16}
        return steps(netweave.run(scenario(aggregation, *jobs, topology=star)))

    shared, split = {"kind": "atp", "slots": 32}, {"kind": "switchml", "slots": 8, "trees": 4}
    # A window takes two links there and back under SwitchML, and four by way of ATP's server.
    link = US + 1048 * 80
    packets = 4 * MIB / 1000
    assert times(split, 1500) == pytest.approx([packets / 8 * 2 * link] * 4, rel=0.06)
    assert times(shared, 1500) == pytest.approx([packets / 32 * 4 * link] * 4, rel=0.06)
    # When all reduce at once, the servers add what the slots cannot.
    assert max(times(shared, 0)) < min(times(split, 0))


def test_the_example_beats_the_split_that_it_names(netweave, root):
    path = root / "configs/examples/shared-aggregation.yaml"
    split = "switch.aggregation={kind: switchml, slots: 16, trees: 4}"
    assert split in path.read_text()
    fixed = min(steps(netweave.run(path, "--set", split)))
    for seed in range(1, 5):
        assert max(steps(netweave.run(path, "--set", f"seed={seed}"))) < fixed


@pytest.mark.parametrize("op", ["all_reduce", "reduce_scatter", "all_gather"])
def test_the_engines_agree(netweave, op):
    given = scenario({"kind": "atp"}, job(2 * MIB, op, iterations=2))
    fluid = netweave.run(given | {"engine": "flow"})
    packets = netweave.run(given, "-o", "out.h5")
    assert steps(fluid) == pytest.approx(steps(packets), rel=0.02)
    with h5py.File(netweave.folder / "out.h5") as result:
        assert set(result["collectives/algorithm"]) == {b"sharp"}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("engine", ["packet", "flow"])
def test_a_failure_costs_the_wait_for_a_new_tree(netweave, kind, engine):
    given = scenario({"kind": kind}, job(2 * MIB, iterations=4), engine=engine)
    healthy = netweave.run(given)["sim_time_ps"]
    given |= {
        "faults": [{"kind": "link_down", "link": ["leaf1", "spine0"], "at": "300us"}],
        "reconvergence": {"global": "5ms"},
    }
    assert "rebuilt, the first at 5.3ms" in netweave("check", netweave.write(given)).stdout
    summary = netweave.run(given)
    assert summary["status"] == "complete"
    # At most one call is repeated, and ATP's other trees go on meanwhile.
    assert summary["sim_time_ps"] - 5000 * US == pytest.approx(healthy, abs=healthy / 4)


def test_the_flow_engine_runs_jobs_that_compete_for_slots_as_packets_or_refuses(netweave):
    # One call each, as a zoom begins the next up to 250 ns late, and other packets then collide.
    jobs = [job(32 * MIB, hosts=list(range(first, 8, 2))) for first in range(2)]
    star = {"kind": "star", "hosts": 8}
    given = scenario({"kind": "atp", "slots": 32}, *jobs, topology=star, engine="flow")
    packets = steps(netweave.run(given | {"engine": "packet"}))
    assert steps(netweave.run(given)) == pytest.approx(packets, rel=0.02)
    for change in (
        {"engine": {"kind": "flow", "trials": "off"}},
        {"engine": {"kind": "flow", "trials": {"hops": 10_000}}},
        {"faults": [{"kind": "loss", "link": "all", "probability": 0.001}]},
    ):
        assert "slots: 2 groups compete" in netweave.refuses("run", netweave.write(given | change))
    given["switch"]["aggregation"]["slots"] = 20000
    packets = steps(netweave.run(given | {"engine": "packet"}))
    assert steps(netweave.run(given)) == pytest.approx(packets, rel=0.02)


def test_resends_that_overflow_the_server_s_queue_lock_nobody_out(netweave):
    given = scenario(
        {"kind": "atp", "payload": 4096},
        job(16 * MIB, iterations=3),
        topology={"kind": "fat_tree", "k": 4},
        extends="uec-400g",
        faults=[{"kind": "loss", "link": "all", "probability": 1e-4}],
    )
    assert netweave.run(given)["status"] == "complete"


def test_limits_on_trees_do_not_apply(netweave):
    summary = netweave.run(scenario({"kind": "atp", "trees": 1}, job(1000), job(1000)))
    assert len(summary["warnings"]) == 1
    assert "trees: has no effect, as ATP reserves nothing" in summary["warnings"][0]


def test_a_trees_timeouts_are_not_taken_for_nccls(netweave):
    loss = {"kind": "loss", "link": "all", "probability": 0.001}
    summary = netweave.run(scenario({"kind": "atp"}, job(4 * MIB), faults=[loss]))
    assert summary["packets"]["retransmitted"] > 0
    assert not [text for text in summary["warnings"] if "NCCL's timeout" in text]
