"""The flow engine beside closed forms, and beside packets within the bounds that it promises."""

import numpy as np
import pytest
from flow_tools import (
    FIRST,
    MOST,
    PLAIN,
    SECOND,
    TAIL,
    US,
    USUAL,
    after,
    agreed_time,
    all_reduce,
    clos,
    column,
    finishes,
    flows,
    run,
    star,
)

# Closed forms


def test_a_lone_flow_takes_its_ideal_time(netweave):
    assert finishes(netweave, star(flows((0, 1, "1MB")))) == after(1000)
    assert column(netweave, "flows/ideal_ps") / US == after(1000)
    assert sorted(column(netweave, "links/tx_bytes"))[-4:] == [16_000] * 2 + [1_000_000] * 2


def test_flows_share_a_link_until_each_ends(netweave):
    scenario = star(flows((1, 0, "1MB"), (2, 0, "2MB"), (3, 0, "1MB", "5ms")))
    assert finishes(netweave, scenario) == after(2000, 3000, 6000)


def test_a_flow_takes_what_another_cannot_use(netweave):
    scenario = star(flows((1, 0, "1MB"), (2, 0, "1MB"), (3, 0, "1MB"), (3, 4, "1MB")))
    assert finishes(netweave, scenario) == after(3000, 3000, 3000, 1500)


def test_a_slow_link_counts_while_it_lasts(netweave):
    fault = {"kind": "slow_nic", "host": 1, "rate": "2Gbps", "at": "200us", "until": "600us"}
    assert finishes(netweave, star(flows((0, 1, "1MB")), faults=[fault])) == after(1300)


@pytest.mark.parametrize(
    ("scheduler", "first"), [({"weights": [1, 3, 1, 1, 1, 1, 1, 1]}, 4000), ({"strict": [1]}, 3000)]
)
def test_classes_share_a_link_as_the_scheduler_says(netweave, scheduler, first):
    both = flows((1, 0, "3MB"), **{"class": 1}), flows((2, 0, "3MB"), **{"class": 0})
    scenario = star(*both, switch={"scheduler": scheduler})
    assert finishes(netweave, scenario) == after(first, 6000)
    packets = finishes(netweave, scenario, "packet")
    assert finishes(netweave, scenario, "flow") == pytest.approx(packets, rel=MOST)


def test_a_ring_takes_the_time_of_its_bytes(netweave):
    step = run(netweave, star(all_reduce("600MB", algorithm="ring", protocol="simple")))["step_ps"]
    assert step["mean"] == pytest.approx(2 * 5 / 6 * 600e3 * US, rel=USUAL)


def test_a_run_cut_short_counts_what_has_been_sent(netweave):
    summary = run(netweave, star(flows((0, 1, "1MB")), stop={"time": "250us"}))
    assert summary["status"] == "time_limit"
    assert summary["flows"]["delivered_bytes"] == pytest.approx(250_000, abs=1)


def test_a_ring_leaves_room_for_its_own_acknowledgements(netweave):
    scenario = star(all_reduce("600MB", algorithm="ring"))
    scenario["transport"]["ack"] = 60
    summary = run(netweave, scenario)
    assert column(netweave, "links/tx_bytes").max() <= summary["sim_time_ps"] / 1000


@pytest.mark.parametrize("engine", [PLAIN, "flow"], ids=["plain", "trials"])
@pytest.mark.parametrize("other_class", [3, 1])
def test_acknowledgements_take_their_share_from_traffic_the_other_way(
    netweave, engine, other_class
):
    back = flows((1, 0, "10MB"), **{"class": other_class})
    scenario = star(flows((0, 1, "10MB"), **{"class": 3}), back)
    scenario["transport"]["ack"] = 60
    # Each packet of 1,000 bytes shares its link with one acknowledgement of 60.
    assert finishes(netweave, scenario, engine) == pytest.approx([10_600] * 2, rel=0.002)


# Beside packets


def test_ecmp_collides_on_the_links_of_packets(netweave):
    pairs = flows(*((host, (host + 2) % 8, "2MB") for host in range(8)))
    scenario = clos(pairs, spines=2, switch={"routing": "ecmp"})
    loads = []
    for engine in ("packet", "flow"):
        run(netweave, scenario, engine)
        loads.append(np.round(column(netweave, "links/tx_bytes") / 2e6))
    assert list(loads[0]) == list(loads[1])
    assert loads[1].max() == 2
    assert agreed_time(netweave, scenario) > 2 * 40 * US


def test_oversubscription_slows_an_exchange(netweave):
    job = {"kind": "collective", "op": "all_to_all", "size": "32MiB"}
    thin, full = (agreed_time(netweave, clos(job, spines=spines)) for spines in (1, 2))
    assert thin > 1.3 * full


def test_a_straggler_holds_up_its_job(netweave):
    model = {"layers": 2, "hidden": 512, "heads": 8, "vocabulary": 0}
    job = {"kind": "training", "model": model, "batch": 64, "sequence": 2048}
    slow = job | {"stragglers": [{"rank": 3, "factor": 2}]}
    assert agreed_time(netweave, clos(slow)) > 1.2 * agreed_time(netweave, clos(job))


def test_a_neighbour_takes_its_share(netweave):
    job = all_reduce("16MiB", hosts=FIRST, iterations=2)
    both = agreed_time(netweave, clos(job, job | {"hosts": SECOND}))
    assert both > 1.5 * run(netweave, clos(job), "flow")["sim_time_ps"]


def test_a_control_slows_a_call_that_is_too_large_for_one_trial(netweave):
    job = all_reduce("64MiB", hosts=FIRST, algorithm="ring")
    paced = clos(job, preset="roce-400g", transport={"cc": {"kind": "fixed", "rate": "10Gbps"}})
    fluid = run(netweave, paced, {"kind": "flow", "trials": {"hops": 10_000}, "checks": 0})
    assert fluid["engine"]["packet_share"] < 0.5
    packets = run(netweave, paced, "packet")["sim_time_ps"]
    assert fluid["sim_time_ps"] == pytest.approx(packets, rel=MOST)
    assert packets > 2 * run(netweave, clos(job, preset="roce-400g"), PLAIN)["sim_time_ps"]


@pytest.mark.parametrize("algorithm", ["sharp", "nvls", "nvls_tree"])
def test_switches_that_add(netweave, algorithm):
    job = all_reduce("16MiB", algorithm=algorithm, iterations=3)
    topology = {"servers": 1 if algorithm == "nvls" else 2, "server": {"gpus": 4}}
    agreed_time(netweave, {"extends": "dgx-h100-ib", "topology": topology, "workloads": [job]})


def test_a_trace_follows_its_dependencies(netweave):
    (netweave.folder / "a.goal").write_text(
        "num_ranks 2\nrank 0 {\nc: calc 100000\ns: send 1000000b to 1\ns requires c\n}\n"
        "rank 1 {\nr: recv 1000000b from 0\nd: calc 500000\nd requires r\n}\n"
    )
    scenario = star({"kind": "trace", "format": "goal", "path": "a.goal"})
    assert agreed_time(netweave, scenario, USUAL) == pytest.approx(1603 * US, rel=USUAL)


def test_triggers_start_the_flows_of_a_list(netweave):
    (netweave.folder / "a.cm").write_text(
        "Nodes 6\nConnections 2\nTriggers 1\n0->1 start 0 size 1000000 send_done_trigger 1\n"
        "0->2 trigger 1 size 500000\ntrigger id 1 oneshot\n"
    )
    scenario = star({"kind": "flows", "path": "a.cm"})
    for engine in ("packet", "flow", PLAIN):
        expected = [1000 + TAIL, 1500 + 2 * TAIL]
        assert finishes(netweave, scenario, engine) == pytest.approx(expected, abs=0.04)


def test_a_late_rank_that_also_ends_early_delays_no_later_call(netweave):
    job = all_reduce("160KB", algorithm="ring", iterations=20, late=[{"rank": 3, "by": "40us"}])
    agreed_time(netweave, clos(job, spines=2, preset="roce-100g"), USUAL)


def test_repeated_calls_last_until_their_last_rank_ends_whichever_that_is(netweave):
    job = {"kind": "collective", "op": "all_gather", "size": "2MB", "iterations": 100}
    scenario = clos(job | {"algorithm": "halving_doubling"}, spines=2, preset="htsim-400g")
    agreed_time(netweave, scenario, 0.05)


def test_short_messages_stop_waiting_once_the_job_that_delayed_them_has_ended(netweave):
    scenario = {
        "extends": "spectrum-x-like-400g",
        "seed": 2050,
        "topology": {"kind": "fat_tree", "k": 6, "core_oversubscription": 3},
        "transport": {"cc": "none"},
    }
    crowd = {"kind": "collective", "op": "all_to_all", "algorithm": "direct", "size": 11_823_104}
    server = {"kind": "parameter_server", "workers": 12, "servers": 4, "size": 31_744}
    server |= {"compute": "4489ns", "jitter": 0.05, "start": "1120551ns", "iterations": 423}
    jobs = crowd | {"ranks": 28, "iterations": 17}, server
    agreed_time(netweave, scenario | {"workloads": [job | {"placement": "random"} for job in jobs]})


def test_a_broadcast_too_large_for_a_trial_is_not_judged_while_its_pipeline_fills(netweave):
    job = {"kind": "collective", "op": "broadcast", "size": "320MB"}
    agreed_time(
        netweave, {"extends": "dgx-h100-ib", "topology": {"servers": 4}, "workloads": [job]}
    )


def test_calls_with_a_late_rank_do_not_outrun_their_link(netweave):
    """Three ranks beyond the slow link each need all eight shares of each call."""
    links = [[f"host{n}", "x" if n < 5 else "y"] for n in range(8)]
    topology = {"kind": "graph", "hosts": 8, "switches": ["x", "y"], "link": {"rate": "200Gbps"}}
    topology["links"] = [*links, {"between": ["x", "y"], "rate": "10Gbps"}]
    calls = {"kind": "collective", "op": "all_gather", "size": "150KB", "algorithm": "sharp"}
    calls |= {"iterations": 6, "late": [{"rank": 1, "by": "20us"}]}
    scenario = {"topology": topology, "workloads": [calls]}
    assert agreed_time(netweave, scenario) >= 6 * 150_000 * 8 / 10e9 * 1e12


@pytest.mark.parametrize("server", ["xgmi_mi300x", "nvlink_h800", "ualink", "cxl"])
def test_links_without_headers_carry_all_that_is_delivered(netweave, server):
    topology = {"kind": "dual_tor", "servers": 4, "server": {"gpus": 2, "kind": server}}
    calls = {"kind": "collective", "op": "scatter", "size": "150001B", "algorithm": "direct"}
    calls |= {"iterations": 2, "hosts": [4, 0, 6, 1, 3, 5, 7, 2]}
    fault = {"kind": "slow_nic", "host": 0, "rate": "20Gbps", "at": "12us", "until": "200us"}
    run(netweave, {"topology": topology, "workloads": [calls], "faults": [fault]}, PLAIN)
    carried = column(netweave, "links/tx_bytes")[column(netweave, "links/dst") == 5]
    delivered = column(netweave, "flows/delivered_bytes")[column(netweave, "flows/dst") == 5]
    assert carried.sum() >= delivered.sum() > 0


def test_an_ideal_time_allows_for_an_acknowledgements_own_route(netweave):
    server = {"gpus": 2, "kind": "nvlink_a100"}
    scenario = {
        "topology": {"kind": "rail_only", "servers": 5, "server": server},
        "switch": {"latency": "400ns", "forwarding": "cut_through", "routing": "letflow"},
        "transport": "uec",
        "workloads": [flows((2, 5, "0B", "2ms"))],
        "faults": [{"kind": "link_down", "link": ["nic7", "leaf1"], "until": "30us"}],
        "reconvergence": {"global": "20us"},
    }
    assert run(netweave, scenario)["slowdown"]["max"] == 1


def test_a_flow_that_detours_has_no_slowdown_below_one(netweave):
    topology = {"kind": "dragonfly", "routers_per_group": 3, "hosts_per_router": 1}
    topology |= {"global_links": 1, "global_link": {"rate": "50Gbps"}, "link": {"rate": "200Gbps"}}
    scenario = {"topology": topology, "switch": {"routing": "progressive"}, "transport": "uec"}
    summary = run(netweave, scenario | {"workloads": [flows((6, 2, "4MB"))]}, PLAIN)
    assert summary["sim_time_ps"] < 4e6 * 8 / 50e9 * 1e12
    assert summary["slowdown"]["max"] >= 1
