"""The flow engine beside closed forms, and beside packets within the bounds that it promises."""

import h5py
import numpy as np
import pytest

US = 1_000_000
# The median error of a job's time, that of all but the rarest jobs, and that of a zoom's queues.
USUAL, MOST, OF_A_ZOOM = 0.02, 0.1, 0.2
PLAIN = {"kind": "flow", "trials": "off"}
FIRST, SECOND = [0, 2, 4, 6], [1, 3, 5, 7]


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


# Closed forms

# The last packet's second link, four delays, and an acknowledgement on two links.
TAIL = 1 + 4 + 0.032


def after(*times):
    """These times on the wire with their tail, to within one acknowledgement."""
    return pytest.approx([time + TAIL for time in times], abs=0.017)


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


# Refusals

ROUTES = [
    {"src": 0, "dst": 4, "path": ["leaf0", "spine0", "leaf1", "spine1", "leaf2"]},
    {"src": 2, "dst": 5, "path": ["leaf1", "spine1", "leaf0", "spine0", "leaf2"]},
]
CYCLE = {
    "switch": {"routing": {"kind": "pinned", "routes": ROUTES}},
    "workloads": [flows((0, 4, "10KB"), (2, 5, "10KB"))],
}
SLOW_RECEIVER = {"faults": [{"kind": "slow_receiver", "host": 2, "rate": "10Gbps"}]}


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ({"probes": {}}, "probes"),
        ({"telemetry": {"by_class": True}}, "telemetry.by_class"),
        ({"workloads": [all_reduce("10KB", message_rows=True)]}, "workloads.0.message_rows"),
        (SLOW_RECEIVER, "faults.0"),
        (CYCLE, "switch.flow_control"),
    ],
)
def test_what_only_packets_can_model_is_refused_by_name(netweave, keys, name):
    scenario = clos(all_reduce("10KB"), spines=2, preset="roce-100g") | keys
    message = netweave.refuses("run", netweave.write(scenario | {"engine": "flow"}))
    assert f"{name}: " in message
    assert "use engine: packet" in message
    # With reuse, the same runs as packets.
    reused = netweave.run(scenario | {"reuse": "on"})
    assert reused["digest"] == netweave.run(scenario)["digest"]
    assert any("reuse: has no effect" in each and name in each for each in reused["warnings"])


def test_a_slow_receiver_on_a_lossy_fabric_is_modelled(netweave):
    scenario = clos(flows((0, 2, "2MB")), preset="uec-400g") | SLOW_RECEIVER
    assert agreed_time(netweave, scenario) > 1600 * US


def test_a_receiver_that_is_stuck_for_good_ends_the_run(netweave):
    fault = {"kind": "slow_receiver", "host": 0, "rate": 0, "buffer": "20KB"}
    incast = flows((2, 0, "10KB"), (3, 0, "75KB"), (4, 0, "144B"))
    scenario = clos(incast, preset="mrc-like-400g", faults=[fault])
    for engine in ("packet", "flow"):
        assert run(netweave, scenario, engine, code=3, timeout=20)["status"] == "failed"


# Zooms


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


# Keys


def test_trials_and_checks_say_how_much_runs_as_packets(netweave):
    def engine(**keys):
        scenario = clos(all_reduce("256MiB", hosts=FIRST))
        return run(netweave, scenario, {"kind": "flow"} | keys)["engine"]

    plain = engine(trials="off")
    short, longer = (engine(trials={"hops": hops}, checks=0) for hops in (10_000, 80_000))
    once, often = (engine(trials={"hops": 10_000}, checks=checks) for checks in (1, 4))
    assert 0 == plain["packet_share"] < short["packet_share"] < longer["packet_share"]
    assert short["packet_share"] < once["packet_share"] < often["packet_share"]
    assert plain["checked_error"] is short["checked_error"] is None
    assert 0 <= often["checked_error"] < MOST


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"kind": "fluid"}, "flow"),
        ({"kind": "packet", "zoom": {}}, "zoom"),
        ({"checks": -1}, "engine.checks: "),
        ({"trials": {"hops": 5}}, "engine.trials.hops: "),
        ({"trials": "off", "checks": 2}, "trials must not be off"),
        ({"zoom": {"from": "2us", "until": "2us"}}, "engine.zoom.until: must be later than from"),
        ({"zoom": {"from": "1us", "warm_up": "-1us"}}, "engine.zoom.warm_up: "),
        ({"zoom": {"workloads": []}}, "names no workload"),
        ({"zoom": {"workloads": ["other"]}}, "'other' is neither the name of a workload"),
        ({"zoom": {"workloads": [1]}}, "a position from 0 to 0"),
        ({"zoom": {"hosts": []}}, "names no host"),
        ({"zoom": {"hosts": [6]}}, "there is no host 6"),
        ({"zoom": {"hosts": [10**12]}}, "engine.zoom.hosts"),
    ],
    ids=str,
)
def test_a_bad_value_is_named(netweave, keys, message):
    scenario = star(flows((0, 1, "1KB")), engine={"kind": "flow"} | keys)
    assert message in netweave.refuses("run", netweave.write(scenario))


# What the network cost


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


def test_a_zoom_that_follows_nothing_is_refused(netweave):
    scenario = star(flows((0, 1, "1MB")), engine={"kind": "flow", "zoom": {"hosts": [5]}})
    assert "follows no traffic" in netweave("run", netweave.write(scenario), code=2).stderr
