"""A scheduled fabric against closed forms. The figures below are those of its preset."""

import json
import math
import random

import h5py
import numpy as np
import pytest

LINE, FABRIC = 400e9, 444e9
MTU, PACKET, ACK = 4096, 4178, 86
NS = 1000
LINK, LEAF, SPINE, NIC = 330 * NS, 700 * NS, 200 * NS, 1000 * NS
TWO_STAGES = {"kind": "leaf_spine", "leaves": 4, "hosts_per_leaf": 8, "spines": 8}
THREE_STAGES = {"kind": "fat_tree", "k": 4}
PLAIN_FLOW = {"kind": "flow", "trials": "off"}


def in_cells(size):
    return size + 8 * math.ceil(size / 256)


def ps(size, rate):
    return size * 8e12 / rate


def flows(pairs, size, **keys):
    rows = [{"src": src, "dst": dst, "size": size} for src, dst in pairs]
    return {"kind": "flows", "flows": rows} | keys


def fabric(topology, *workloads, **keys):
    return {"extends": "scheduled-400g", "topology": topology, "workloads": list(workloads)} | keys


def run(netweave, scenario, *words):
    """The summary, with the columns of /flows and /links."""
    summary = netweave.run(scenario, "-o", "out.h5", *words)
    assert summary["status"] == "complete"
    with h5py.File(netweave.folder / "out.h5") as file:
        for table in ("flows", "links"):
            columns = file[table].items()
            summary[f"/{table}"] = {
                name: each[:] for name, each in columns if hasattr(each, "shape")
            }
    return summary


def durations(summary):
    return summary["/flows"]["delivered_ps"] - summary["/flows"]["start_ps"]


def rates(summary):
    """Of each flow's payload, from its start until its last byte has arrived."""
    return summary["/flows"]["bytes"] * 8e12 / durations(summary)


def idle_latency(elements):
    """A request, a credit and the packet each cross. The elements need only 64 bytes of it."""
    crossing = (elements + 1) * LINK + elements * SPINE + LEAF
    cells = elements * ps(64, FABRIC) + ps(in_cells(PACKET), FABRIC)
    edges = 2 * (NIC + LINK + ps(PACKET, LINE)) + LEAF
    return edges + (3 * crossing + cells if elements else 0)


def permutations(hosts, per_leaf):
    """Each leaf to the next, which loads the fabric most, the mirror image and two at random."""
    yield [(host + per_leaf) % hosts for host in range(hosts)]
    yield list(reversed(range(hosts)))
    for seed in (1, 2):
        order = random.Random(seed).sample(range(hosts), hosts)
        successors = dict(zip(order, order[1:] + order[:1], strict=True))
        yield [successors[host] for host in range(hosts)]


@pytest.mark.parametrize(
    ("topology", "hosts", "per_leaf"), [(TWO_STAGES, 32, 8), (THREE_STAGES, 16, 2)]
)
def test_any_permutation_reaches_95_percent_of_line_rate_in_order(
    netweave, topology, hosts, per_leaf
):
    # A host's link carries a packet's headers, and the ACK of one that goes the other way.
    most = LINE * MTU / (PACKET + ACK)
    for targets in permutations(hosts, per_leaf):
        summary = run(netweave, fabric(topology, flows(enumerate(targets), "100MB")))
        assert rates(summary).min() > 0.95 * LINE
        assert rates(summary) == pytest.approx(most, rel=0.01)
        assert summary["packets"]["reordered"] == summary["packets"]["retransmitted"] == 0
        # Packets did overtake each other on the way.
        assert summary["architecture"]["scheduled"]["peak_reassembly_bytes"] > 0


@pytest.mark.parametrize("buffer", ["12GiB", "16MB"])
def test_a_64_to_1_incast_is_lossless_and_fair_and_spares_a_bystander(netweave, buffer):
    # The senders are 14 on the receiver's own leaf, then 15, 16, 16 and 3 on the others.
    topology = {"kind": "leaf_spine", "leaves": 5, "hosts_per_leaf": 16, "spines": 16}
    senders = [host for host in range(2, 67) if host != 16]
    incast = flows([(host, 0) for host in senders], "2MB")
    bystander = flows([(16, 1)], "100MB")
    leaves = {"tiers": {"leaf": {"buffer": buffer}}}
    summary = run(netweave, fabric(topology, incast, bystander, switch=leaves))
    assert summary["packets"]["dropped"] == summary["packets"]["retransmitted"] == 0
    assert len(senders) == 64
    assert rates(summary)[:64] == pytest.approx(LINE * MTU / PACKET / 64, rel=0.02)
    alone = idle_latency(1) + ps(100e6 * PACKET / MTU - PACKET, LINE)
    assert durations(summary)[64] == pytest.approx(alone, rel=0.01)
    # Only a buffer that cannot hold the burst pauses, and then only its senders.
    links = summary["/links"]
    paused = set(links["src"][links["pauses"] > 0])
    assert paused == (set(senders) if buffer == "16MB" else set())


@pytest.mark.parametrize("engine", ["packet", PLAIN_FLOW])
@pytest.mark.parametrize(
    ("topology", "dst", "elements"),
    [(TWO_STAGES, 1, 0), (TWO_STAGES, 31, 1), (THREE_STAGES, 15, 3)],
)
def test_idle_latency_equals_its_closed_form(netweave, topology, dst, elements, engine):
    scenario = fabric(topology, flows([(0, dst)], MTU), engine=engine)
    (latency,) = durations(run(netweave, scenario))
    assert latency == pytest.approx(idle_latency(elements), abs=2 if engine == "packet" else 5 * NS)
    if elements:
        budget = json.loads(netweave("check", netweave.write(scenario), "--json").stdout)["latency"]
        assert budget["total_ps"] == pytest.approx(idle_latency(elements), abs=1)


def across(hosts, size):
    return flows([(host, (host + hosts // 2) % hosts) for host in range(hosts)], size)


def rate_over(links, hosts):
    """What each of a leaf's hosts gets of its fabric links, which carry data and ACKs as cells."""
    return links * FABRIC / hosts * MTU / (in_cells(PACKET) + in_cells(ACK))


BUNDLED = {"kind": "leaf_spine", "leaves": 2, "hosts_per_leaf": 8, "spines": 2, "parallel_links": 4}
DOWN = {"kind": "link_down", "link": ["leaf0", "spine0"], "parallel": 0}
PODS = {"kind": "rail", "servers": 16, "server": {"gpus": 1}, "radix": 16, "tiers": 3}
PODS |= {"servers_per_leaf": 8, "servers_per_pod": 8}


@pytest.mark.parametrize("engine", ["packet", PLAIN_FLOW])
@pytest.mark.parametrize(
    ("topology", "fault", "links_left"),
    [
        (BUNDLED | {"spines": 8, "parallel_links": 1}, DOWN, 7),
        (BUNDLED, DOWN, 7),
        (BUNDLED, DOWN | {"kind": "degrade", "rate": "111Gbps"}, 7.25),
        (BUNDLED, {"kind": "switch_down", "switch": "spine1"}, 4),
        (PODS, DOWN, 7),
        (PODS, DOWN | {"link": ["spine0", "core0"]}, 7),
    ],
)
def test_a_failed_fabric_link_costs_only_its_share(netweave, topology, fault, links_left, engine):
    summary = run(netweave, fabric(topology, across(16, "40MB"), faults=[fault], engine=engine))
    assert rates(summary) == pytest.approx(rate_over(links_left, 8), rel=0.03)
    if engine == "packet":
        assert summary["packets"]["dropped"] == summary["packets"]["reordered"] == 0


def test_a_link_that_fails_under_traffic_costs_its_share_and_a_brief_loss(netweave):
    fault = DOWN | {"at": "500us"}
    summary = run(netweave, fabric(BUNDLED, across(16, "80MB"), faults=[fault]))
    before = LINE * MTU / (PACKET + ACK) * 500e-6 / 8
    expected = 500e6 + ps(80e6 - before, rate_over(7, 8))
    assert durations(summary) == pytest.approx(expected, rel=0.04)
    lost = summary["packets"]["dropped"]
    assert lost == summary["architecture"]["scheduled"]["reassembly_timeouts"] > 0
    assert summary["flows"]["timeouts"] == 0


@pytest.mark.parametrize("engine", ["packet", PLAIN_FLOW])
def test_fabric_links_share_the_bytes_evenly_with_their_cell_headers(netweave, engine):
    packets = 8000
    summary = run(netweave, fabric(TWO_STAGES, flows([(0, 8)], packets * MTU), engine=engine))
    links = summary["/links"]
    uplinks = links["tx_bytes"][(links["src"] == 32) & (links["dst"] > 32)]
    assert uplinks == pytest.approx([packets * in_cells(PACKET) / 8] * 8, rel=0.002)


def test_each_flow_of_an_incast_uses_all_links(netweave):
    summary = run(netweave, fabric(TWO_STAGES, flows([(host, 0) for host in range(8, 16)], "2MB")))
    assert list(summary["/flows"]["paths"]) == [8] * 8


@pytest.mark.parametrize(("voqs", "shares"), [("port", [1, 1, 1, 1]), ("leaf", [1, 1, 1, 3])])
def test_a_port_is_shared_equally_among_its_voqs(netweave, voqs, shares):
    scenario = fabric(TWO_STAGES, flows([(8, 0), (9, 0), (10, 0), (16, 0)], "100MB"))
    scenario |= {"switch": {"architecture": {"voqs": voqs}}, "stop": {"time": "1ms"}}
    netweave("run", netweave.write(scenario), "-o", "out.h5")
    with h5py.File(netweave.folder / "out.h5") as file:
        delivered = file["flows/delivered_bytes"][:]
    assert delivered / delivered.sum() == pytest.approx(np.divide(shares, sum(shares)), rel=0.02)


def test_credits_follow_the_weights_of_the_classes(netweave):
    heavy, light = (flows([(src, 0)], "30MB", **{"class": own}) for src, own in ((8, 1), (16, 2)))
    switch = {"scheduler": {"weights": [1, 3, 1, 1, 1, 1, 1, 1]}}
    summary = run(netweave, fabric(TWO_STAGES, heavy, light, switch=switch))
    assert rates(summary) == pytest.approx(np.array([3 / 4, 1 / 2]) * LINE * MTU / PACKET, rel=0.02)


def test_a_window_allows_a_lone_voq_half_of_itself_each_round_trip(netweave):
    switch = {"architecture": {"window": 20 * PACKET, "credit": PACKET}}
    summary = run(netweave, fabric(TWO_STAGES, flows([(0, 8)], "20MB"), switch=switch))
    round_trip = 2 * (2 * LINK + SPINE + LEAF) + ps(64 + in_cells(PACKET), FABRIC)
    assert rates(summary) == pytest.approx(10 * MTU * 8e12 / round_trip, rel=0.01)


def test_a_slow_receiver_holds_up_only_its_own_traffic(netweave):
    fault = {"kind": "slow_receiver", "host": 0, "rate": "40Gbps"}
    summary = run(netweave, fabric(TWO_STAGES, flows([(8, 0), (9, 1)], "40MB"), faults=[fault]))
    assert rates(summary) == pytest.approx(np.array([40e9, LINE]) * MTU / PACKET, rel=0.025)
    links = summary["/links"]
    assert list(links["dst"][links["pauses"] > 0]) == [0]


def test_a_ports_queue_includes_what_waits_for_its_credits(netweave):
    scenario = fabric(TWO_STAGES, flows([(8, 0), (16, 0), (24, 0)], 2000 * MTU), distributions={})
    links = run(netweave, scenario)["/links"]
    assert links["max_queue_bytes"][links["dst"] == 0] == pytest.approx(2 * 2000 * PACKET, rel=0.01)


def test_a_stored_run_tells_a_flows_wait_for_credit(netweave):
    run(netweave, fabric(TWO_STAGES, flows([(0, 8)], MTU)))
    story = json.loads(netweave("diagnose", "out.h5", "--flow=0", "--json").stdout)
    assert story["parts_ps"]["held"] == pytest.approx(2 * (2 * LINK + SPINE + LEAF), abs=2)


@pytest.mark.parametrize("topology", [TWO_STAGES, {"kind": "star", "hosts": 9}])
def test_the_output_of_check_is_the_same_fabric(netweave, topology):
    scenario = fabric(topology, flows([(0, 8)], MTU))
    first = netweave.run(scenario)
    again = netweave.run(netweave("check", netweave.write(scenario)).stdout)
    assert (again["digest"], again["warnings"]) == (first["digest"], [])


def test_the_speedup_is_priced(netweave):
    scenario = netweave.write(fabric(TWO_STAGES, flows([(0, 8)], 1)))
    cost = json.loads(netweave("check", scenario, "--json").stdout)["cost"]
    leaves, spines = 32 * (LINE + FABRIC) / 30.4e12, 32 * FABRIC / 51.2e12
    assert cost["switches"] == pytest.approx(40_000 * leaves + 30_000 * spines)
    optics = 64 * 9 + 64 * (9 + (15 - 9) * 0.11)
    assert cost["power_w"] == pytest.approx(782 * leaves + 557 * spines + 32 * 24.9 + optics)


def test_threads_and_telemetry_change_no_result(netweave):
    faults = [
        DOWN | {"at": "20us", "until": "60us"},
        {"kind": "loss", "link": "all", "probability": 1e-3},
    ]
    scenario = fabric(PODS, across(16, "4MB"), faults=faults, transport={"auto_rto": "queues"})
    watched = ["--threads=2", "--set=packet_trace={}", "--set=distributions={}"]
    digests = [run(netweave, scenario, *words)["digest"] for words in (["--threads=1"], watched)]
    assert digests[0] == digests[1]


@pytest.mark.parametrize("op", ["all_reduce", "all_to_all"])
def test_the_flow_engine_agrees_with_packets(netweave, op):
    topology = {"servers": 4, "rails": 1, "servers_per_leaf": 1, "oversubscription": 2}
    scenario = fabric(topology, {"kind": "collective", "op": op, "size": "64MiB"})
    scenario["extends"] = ["dgx-h100-roce", "scheduled-400g"]
    packets, fluid = (netweave.run(scenario | {"engine": each}) for each in ("packet", "flow"))
    assert fluid["sim_time_ps"] == pytest.approx(packets["sim_time_ps"], rel=0.05)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("switch.routing=adaptive", "sprays its cells itself"),
        ("switch.flow_control=credit", "must be pfc or none"),
        ("switch.aggregation=sharp", "cannot reduce"),
        ("switch.tiers.leaf.forwarding=cut_through", "store whole packets"),
        ("topology={kind: torus, dims: [4, 4]}", "needs a Clos"),
    ],
)
def test_what_a_scheduled_fabric_cannot_do_is_refused(netweave, change, cause):
    scenario = netweave.write(fabric(TWO_STAGES, flows([(0, 8)], 1)))
    assert cause in netweave.refuses("check", scenario, "--set", change)


def test_a_graph_whose_routes_pass_through_leaves_is_refused(netweave):
    nodes = "".join(f'<node id="{each}"/>' for each in "abc")
    edges = '<edge source="a" target="b"/><edge source="b" target="c"/>'
    (netweave.folder / "line.graphml").write_text(
        f"<graphml><graph>{nodes}{edges}</graph></graphml>"
    )
    line = {"kind": "file", "path": "line.graphml", "hosts_per_switch": 1}
    for keys, cause in (({"format": "graphml"}, "leads through b"), ({}, "use format: graphml")):
        scenario = netweave.write(fabric(line | keys, flows([(0, 2)], 1)))
        assert cause in netweave.refuses("check", scenario)


FOUR_LEAVES = {"kind": "leaf_spine", "leaves": 4, "hosts_per_leaf": 4, "spines": 4}
EACH_WAY = pytest.mark.parametrize(
    "engine", ["packet", "flow", PLAIN_FLOW], ids=["packet", "flow", "plain"]
)


def in_flow_times(summary, size):
    """Each flow's time, over the time that a port needs for one flow."""
    return durations(summary) / ps(size * PACKET / MTU, LINE)


@EACH_WAY
@pytest.mark.parametrize(
    ("voqs", "sources", "times"),
    [
        ("port", [4] * 8 + [8], [9] * 8 + [2]),
        ("port", [4, 5, 6, 8], [4] * 4),
        ("leaf", [4, 5, 6, 8], [4, 4, 4, 2]),
        ("port", [1, 4, 4, 8, 8, 8], [3, 5, 5, 6, 6, 6]),
    ],
)
def test_a_port_is_shared_by_voq_and_not_by_flow(netweave, engine, voqs, sources, times):
    traffic = flows([(source, 0) for source in sources], "40MB")
    scenario = fabric(FOUR_LEAVES, traffic, engine=engine, switch={"architecture": {"voqs": voqs}})
    assert in_flow_times(run(netweave, scenario), 40e6) == pytest.approx(times, rel=0.02)


@EACH_WAY
@pytest.mark.parametrize(
    ("others", "share"),
    # Each of a port's n VOQs holds 1 / (n + 1) of a window.
    [([(4, 0)] * 4, 1 / 2), ([(4, 0), (5, 0), (6, 0)], (1 / 2) / (1 / 2 + 3 / 4))],
)
def test_a_congested_fabric_link_is_shared_as_the_windows_are(netweave, engine, others, share):
    scenario = fabric(FOUR_LEAVES | {"spines": 1}, flows([*others, (7, 8)], "20MB"), engine=engine)
    alone = ps(20e6 * in_cells(PACKET) / MTU, FABRIC)
    assert durations(run(netweave, scenario))[-1] == pytest.approx(alone / share, rel=0.03)


@EACH_WAY
def test_a_nic_sends_in_turn_although_some_of_its_flows_wait_in_a_voq(netweave, engine):
    scenario = fabric(FOUR_LEAVES, flows([(4, 0)] * 4 + [(4, 12), (8, 0)], "40MB"), engine=engine)
    assert in_flow_times(run(netweave, scenario), 40e6) == pytest.approx([5] * 5 + [2], rel=0.02)


@pytest.mark.parametrize("engine", ["flow", PLAIN_FLOW], ids=["flow", "plain"])
def test_the_flow_engine_refuses_a_window_that_throttles_a_voq(netweave, engine):
    scenario = fabric(FOUR_LEAVES, flows([(4, 0)], "20MB"), engine=engine)
    scenario["switch"] = {"architecture": {"window": "300KB"}}
    refusal = netweave.refuses("run", netweave.write(scenario))
    # Half of it must hold a credit's round trip, and two credits and packets.
    least = 2 * (round(2 * (2 * LINK + SPINE + LEAF) * LINE / 8e12) + 2 * (8192 + PACKET))
    assert f"architecture.window: below {least} B" in refusal
    scenario["switch"]["architecture"]["window"] = least
    packets = durations(run(netweave, scenario | {"engine": "packet"}))
    assert durations(run(netweave, scenario)) == pytest.approx(packets, rel=0.01)
