"""The flow engine under faults: outages, timeouts, stalls and slow links."""

import pytest
from flow_tools import (
    FIRST,
    PLAIN,
    SLOW_RECEIVER,
    US,
    USUAL,
    agreed_time,
    all_reduce,
    clos,
    column,
    flows,
    run,
)


def test_a_degraded_link_slows_a_ring(netweave):
    job = all_reduce("16MiB", hosts=FIRST, iterations=3)
    fault = {"kind": "degrade", "link": ["leaf0", "spine0"], "rate": "100Gbps", "at": "300us"}
    healthy = agreed_time(netweave, clos(job), USUAL)
    assert agreed_time(netweave, clos(job, faults=[fault])) > 2 * healthy


@pytest.mark.parametrize("work", [flows((0, 2, "5MB")), all_reduce("8MiB", hosts=FIRST)])
def test_a_link_that_fails_stalls_its_traffic_until_the_timeout(netweave, work):
    fault = {"kind": "link_down", "link": ["leaf0", "spine0"], "at": "50us", "until": "1ms"}
    scenario = clos(work, preset="roce-400g", faults=[fault], transport={"rto": "4ms"})
    assert agreed_time(netweave, scenario) > 4000 * US


def test_a_call_that_goes_on_sending_after_an_outage_needs_no_timeout(netweave):
    fault = {"kind": "link_down", "link": ["leaf0", "spine0"], "at": "50us", "until": "150us"}
    job = all_reduce("8MiB", hosts=FIRST)
    assert agreed_time(netweave, clos(job, preset="roce-400g", faults=[fault])) < 1000 * US


def test_a_flow_that_shares_its_links_gets_through_an_outage_once(netweave):
    fault = {"kind": "link_down", "link": ["leaf0", "spine0"], "at": "5us", "until": "50us"}
    both = flows((0, 2, "500KB"), (1, 2, "500KB"))
    agreed_time(netweave, clos(both, preset="roce-400g", faults=[fault]))


@pytest.mark.parametrize("engine", ["flow", PLAIN], ids=["trials", "plain"])
@pytest.mark.parametrize("work", [flows((0, 2, "5MB")), all_reduce("8MiB", hosts=FIRST)])
def test_a_partition_ends_the_run_with_a_diagnosis(netweave, work, engine):
    fault = {"kind": "link_down", "link": ["leaf0", "spine0"], "at": "50us"}
    path = netweave.write(clos(work, preset="roce-400g", faults=[fault], engine=engine))
    errors = netweave("run", path, "-o", "out.h5", code=3).stderr
    assert ("error: stalled" if engine == PLAIN else "error: failed") in errors
    assert "host0" in errors
    assert column(netweave, "telemetry/time_ps")[-1] >= 50 * US


def test_a_slow_receiver_on_a_lossy_fabric_is_modelled(netweave):
    scenario = clos(flows((0, 2, "2MB")), preset="uec-400g") | SLOW_RECEIVER
    assert agreed_time(netweave, scenario) > 1600 * US


def test_a_receiver_that_is_stuck_for_good_ends_the_run(netweave):
    fault = {"kind": "slow_receiver", "host": 0, "rate": 0, "buffer": "20KB"}
    incast = flows((2, 0, "10KB"), (3, 0, "75KB"), (4, 0, "144B"))
    scenario = clos(incast, preset="mrc-like-400g", faults=[fault])
    for engine in ("packet", "flow"):
        assert run(netweave, scenario, engine, code=3, timeout=20)["status"] == "failed"


def test_a_flow_gives_up_after_its_last_timeout(netweave):
    fault = {"kind": "link_down", "link": ["host0", "leaf0"], "at": "50us"}
    transport = {"rto": "10ms", "retries": 3}
    scenario = clos(flows((0, 2, "5MB")), preset="roce-400g", faults=[fault], transport=transport)
    failed = run(netweave, scenario, "flow", code=3)
    assert failed["status"] == "failed"
    # Each timeout is twice as long as the last.
    assert failed["sim_time_ps"] == pytest.approx((1 + 2 + 4 + 8) * 10_000 * US, rel=USUAL)
    assert run(netweave, scenario | {"stop": {"time": "5ms"}}, "flow")["status"] == "time_limit"


def test_a_brief_fault_is_timed_by_packets_that_see_it_end(netweave):
    fault = {"kind": "loss", "link": ["host0", "leaf0"], "probability": 1}
    fault |= {"at": "50us", "until": "70us"}
    scenario = clos(flows((0, 2, "20MB")), preset="roce-400g", faults=[fault])
    agreed_time(netweave, scenario, USUAL)
    assert "warning" not in netweave("run", netweave.write(scenario | {"engine": "flow"})).stderr


def test_a_run_that_is_mostly_a_timeout_says_so(netweave):
    fault = {"kind": "link_down", "link": ["host0", "leaf0"], "at": "50us", "until": "1s"}
    scenario = clos(flows((0, 2, "5MB")), preset="roce-400g", faults=[fault], engine="flow")
    assert "which is most of the run" in netweave("run", netweave.write(scenario)).stderr


@pytest.mark.parametrize("engine", ["packet", "flow"])
def test_a_wait_longer_than_stop_stall_ends_the_run(netweave, engine):
    fault = {"kind": "link_down", "link": ["host0", "leaf0"], "at": "50us", "until": "1s"}
    scenario = clos(flows((0, 2, "5MB")), preset="roce-400g", faults=[fault])
    summary = run(netweave, scenario | {"stop": {"stall": "10ms"}}, engine, code=3)
    assert (summary["status"], summary["engine"]["checked_error"]) == ("stalled", None)


def test_no_interval_shows_a_degraded_link_above_its_rate(netweave):
    model = {"kind": "custom", "layers": 1, "hidden": 2048, "heads": 8, "vocabulary": 0}
    job = {"kind": "training", "model": model, "parallelism": {"tensor": 8}, "sequence": 4096}
    fault = {"kind": "degrade", "link": ["host11", "scale_up1"], "rate": "500Gbps"}
    cluster = {"extends": "dgx-h100-ib", "topology": {"servers": 2}}
    run(netweave, cluster | {"workloads": [job], "faults": [fault]}, "flow")
    own = (column(netweave, "links/src") == 11) & (column(netweave, "links/scale_up") == 1)
    spans = column(netweave, "telemetry/time_ps") - column(netweave, "telemetry/start_ps")
    sent = column(netweave, "telemetry/tx_bytes")[:, own].sum(axis=1)
    assert (sent * 8000 / spans).max() == pytest.approx(500, rel=0.001)


@pytest.mark.parametrize(("weight", "share"), [(3, 0.75), (0, 0)])
def test_sprayed_traffic_follows_the_weights(netweave, weight, share):
    weights = [{"from": "leaf0", "to": "spine0", "weight": weight}]
    switch = {"routing": {"kind": "weighted_ecmp", "weights": weights}}
    run(netweave, clos(flows((0, 2, "5MB")), spines=2, preset="uec-400g", switch=switch), PLAIN)
    names = list(column(netweave, "nodes/name"))
    src, dst, sent = (column(netweave, f"links/{name}") for name in ("src", "dst", "tx_bytes"))
    first, second = (
        sent[(src == names.index(b"leaf0")) & (dst == names.index(spine))].sum()
        for spine in (b"spine0", b"spine1")
    )
    assert first / (first + second) == pytest.approx(share, abs=0.001)


def test_a_trial_may_cross_the_nic_of_another_server(netweave):
    """The two servers are left on different planes, which only a third server's NIC joins."""
    server = {"gpus": 2, "nics": 1}
    cut = [["nic0", "leaf0"], ["nic1", "leaf1"]]
    scenario = {
        "topology": {"kind": "multi_plane", "servers": 3, "server": server},
        "faults": [{"kind": "link_down", "link": link} for link in cut],
        "workloads": [flows((0, 2, "1MB"))],
    }
    agreed_time(netweave, scenario)
