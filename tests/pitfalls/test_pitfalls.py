"""The rows of pitfalls.yaml that no feature's own tests cover."""

import json

import h5py
import pytest

US = 1_000_000


def flows(*pairs, size, **keys):
    listed = [{"src": src, "dst": dst, "size": size} for src, dst in pairs]
    return {"kind": "flows", "flows": listed} | keys


def star(hosts, *workloads, **keys):
    return {
        "extends": "roce-100g",
        "topology": {"kind": "star", "hosts": hosts},
        "workloads": list(workloads),
    } | keys


def two_ways(senders, slow_delay):
    """Host 0 and the senders, on two leaves with a near and a far spine between them."""
    links = [["host0", "right"], *([f"host{n + 1}", "left"] for n in range(senders))]
    links += [["left", "near"], ["near", "right"], ["left", "far"]]
    links.append({"between": ["far", "right"], "delay": slow_delay})
    switches = ["left", "right", "near", "far"]
    return {"kind": "graph", "hosts": senders + 1, "switches": switches, "links": links}


def run(netweave, scenario, *words):
    summary = netweave.run(scenario, "-o", "a.h5", "--threads=1", *words)
    assert summary["status"] == "complete"
    assert summary["flows"]["delivered_bytes"] == summary["flows"]["bytes"]
    return summary


def column(netweave, name):
    with h5py.File(netweave.folder / "a.h5") as file:
        return file[name][:]


def aicb(netweave, rows):
    header = "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 1"
    (netweave.folder / "trace.txt").write_text("\n".join([header, str(len(rows)), *rows]))
    return {"kind": "trace", "path": "trace.txt"}


def test_memory_grows_with_the_links(netweave):
    def peak(k):
        scenario = star(0, flows((0, 15), size="1KB")) | {"topology": {"kind": "fat_tree", "k": k}}
        return netweave.run(scenario, "--threads=1")["peak_rss_bytes"]

    # Twice the ports are eight times the links. A table of switches by hosts would grow 32 times.
    base = peak(4)
    assert peak(64) - base < 10 * (peak(32) - base)


def test_a_nic_without_a_connection_is_paused_and_resumed(netweave):
    # Host 0 sends only ACKs, in the class of the data, and they wait behind host 2's
    # data, which host 1 does not take for a while.
    stuck = {"kind": "slow_receiver", "host": 1, "rate": 0, "buffer": "1KB", "until": "300us"}
    scenario = star(
        3,
        flows((1, 0), size="1MB"),
        flows((2, 1), size="10KB"),
        transport={"cc": "none", "ack_class": "data"},
        switch={
            "threshold": {"kind": "static", "limit": "10KB"},
            "flow_control": {"response": "0ns"},
        },
        faults=[stuck],
    )
    summary = run(netweave, scenario)
    assert column(netweave, "links/pauses")[column(netweave, "links/src") == 0] > 0
    assert summary["packets"]["dropped"] == summary["packets"]["retransmitted"] == 0
    # Host 1 sends all its data at once, and the 1,000 ACKs then take 4.8 us.
    assert 300 * US < summary["fct_ps"]["max"] < 310 * US


@pytest.mark.parametrize(
    "topology",
    [
        {"kind": "leaf_spine", "leaves": 4, "hosts_per_leaf": 8, "spines": 2},
        {"kind": "fat_tree", "k": 8},
    ],
    ids=["two tiers", "three tiers"],
)
@pytest.mark.parametrize(("category", "key"), [("routing", "switch"), ("paths", "transport")])
def test_every_load_balancer_finishes_an_incast(netweave, topology, category, key):
    listing = netweave("list", category, "--markdown").stdout
    kinds = {line.split()[2] for line in listing.splitlines() if line.startswith("### ")}
    assert len(kinds) >= 8
    scenario = star(0, {"kind": "incast", "senders": 31, "size": "100KB"})
    scenario["topology"] = topology | {"link": {"rate": "10Gbps"}, "uplink": {"rate": "40Gbps"}}
    for kind in kinds:
        choice = f"--set={key}.{category}={kind}"
        if kind in {"dimension_order", "pod_adaptive", "progressive", "two_hop", "ugal", "valiant"}:
            assert f"'{kind}' needs" in netweave.refuses("run", netweave.write(scenario), choice)
        else:
            assert run(netweave, scenario, choice)["packets"]["dropped"] == 0, kind


def test_three_parallelisms_divide_eight_ranks(netweave):
    job = {
        "kind": "training",
        "model": {"layers": 2, "hidden": 64, "heads": 2},
        "parallelism": {"tensor": 2, "pipeline": 2, "data": 2},
        "sequence": 16,
    }
    summary = run(netweave, star(8, job))
    assert summary["collectives"]["finished"] == summary["collectives"]["total"] > 0
    assert set(column(netweave, "collectives/ranks")) == {2}
    rows = zip(
        *(column(netweave, f"flows/{name}") for name in ("src", "dst", "bytes")), strict=True
    )
    # Each bit of a rank is its place in one of the three groups.
    pairs = {(rank, rank ^ bit) for rank in range(8) for bit in (1, 2, 4)}
    assert {(src, dst) for src, dst, size in rows if size} == pairs


def test_sampling_keeps_no_run_alive(netweave):
    job = aicb(netweave, ["a -1 1000 NONE 0 2000 NONE 0 3000 NONE 0 0"])
    sampling = {"telemetry": {"interval": "100ns"}, "probes": {"interval": "100ns"}}
    assert run(netweave, star(2, job, **sampling))["sim_time_ps"] == 6 * US


def test_ten_thousand_open_calls_end(netweave):
    # Gradients are reduced in the background, and no compute holds the next call back.
    def with_calls(count):
        job = aicb(netweave, ["a -1 0 NONE 0 0 NONE 0 0 ALLREDUCE 64 0"] * count)
        summary = netweave.run(star(4, job, telemetry="off"), "--threads=1")
        assert (summary["status"], summary["collectives"]["finished"]) == ("complete", count)
        return summary

    few, many = with_calls(10), with_calls(10_000)
    # Calls share their connections, so each costs only its tasks and its row.
    assert many["flows"]["total"] == few["flows"]["total"]
    assert many["peak_rss_bytes"] - few["peak_rss_bytes"] < 10_000 * 2000


@pytest.mark.parametrize(("mtu", "size"), [("17B", "2KB"), ("9000B", "50KB")])
def test_a_thousand_flows_to_one_port_lose_nothing(netweave, mtu, size):
    scenario = star(0, *({"kind": "incast", "senders": 125, "size": size} for _ in range(8)))
    scenario["topology"] = {"kind": "leaf_spine", "leaves": 6, "hosts_per_leaf": 21, "spines": 2}
    scenario["topology"] |= {"link": {"rate": "10Gbps"}, "uplink": {"rate": "40Gbps"}}
    scenario |= {"switch": {"buffer": "8MB"}, "transport": {"cc": "none", "mtu": mtu}}
    summary = run(netweave, scenario)
    assert summary["flows"]["finished"] == 1000
    assert summary["pfc"]["pauses"] > 0
    assert summary["packets"]["dropped"] == 0
    # A kilobyte is less than the slower cable holds.
    short = netweave.run(scenario, "--set=switch.flow_control.headroom=1KB")
    assert short["drops"]["headroom"] == short["packets"]["dropped"] > 0


def test_a_window_cap_is_shown(netweave, incast):
    incast["transport"] = {"cc": {"kind": "dcqcn", "window": "fixed", "base_rtt": "8us"}}
    derived = json.loads(netweave("check", netweave.write(incast), "--json").stdout)["derived"]
    assert derived["transport.cc.window"] == "100KB at line rate"
    assert 0 < netweave.run(incast)["pfc"]["peak_xoff_use"] < 1


def test_each_workload_has_its_own_slowdown(netweave):
    jobs = (flows(pair, size="10MB") for pair in [(1, 0), (2, 0), (3, 4)])
    summary = run(netweave, star(5, *jobs, transport={"cc": "none"}))
    slowdowns = [workload["slowdown"]["max"] for workload in summary["workloads"]]
    assert slowdowns == [pytest.approx(2, rel=0.01), pytest.approx(2, rel=0.01), 1]


def test_every_probe_gives_rows(netweave):
    scenario = star(3, {"kind": "incast", "size": "5MB"})
    scenario["switch"] = {
        "ecn": {"kmin": "20KB", "kmax": "80KB"},
        "threshold": {"kind": "static", "limit": "30KB"},
    }
    plain = netweave.run(scenario, "--set=telemetry=off")
    summary = run(netweave, scenario | {"telemetry": {"by_class": True}, "probes": {}})
    assert summary["digest"] == plain["digest"]
    with h5py.File(netweave.folder / "a.h5") as file:
        for table in ("flows", "links", "link_classes", "telemetry", "events", "probes"):
            for name, values in file[table].items():
                assert values.size > 0, f"{table}/{name}"
                assert values.attrs["units"], f"{table}/{name}"
        for table in ("links", "link_classes", "telemetry"):
            assert file[table]["ecn_marks"][:].sum() == summary["packets"]["ecn_marked"] > 0
    assert 0 < summary["packets"]["cnps"] <= summary["packets"]["ecn_marked"]
    assert summary["packets"]["sent"] == summary["packets"]["received"]


@pytest.mark.parametrize("control", ["rccc", "nscc", "nscc_rccc"])
def test_replies_that_overtake_each_other_lose_no_resend(netweave, control):
    # ACKs, NACKs and grants return by two ways, one several round trips of the other longer. The
    # flows are so short that most of their packets are trimmed in their last round trip.
    scenario = {
        "extends": "uec-400g",
        "topology": two_ways(8, "20us"),
        "switch": {"threshold": {"limit": "20KB"}, "ecn": {"kmin": "4KB", "kmax": "16KB"}},
        "transport": {"cc": control},
        "workloads": [{"kind": "incast", "size": 100_001}],
    }
    summary = run(netweave, scenario)
    assert summary["packets"]["retransmitted"] == summary["packets"]["trimmed"] > 0
    assert summary["flows"]["timeouts"] == 0
    nodes = list(column(netweave, "nodes/name"))
    src, dst, sent = (column(netweave, f"links/{name}") for name in ("src", "dst", "tx_bytes"))
    for spine in (b"near", b"far"):
        assert sent[(src == nodes.index(spine)) & (dst == nodes.index(b"left"))] > 0


@pytest.mark.parametrize("cuts", [False, True])
def test_swapped_packets_cut_the_rate_only_on_request(netweave, cuts):
    # The far way is longer by one and a half packets, so a packet on it is passed by the next.
    scenario = star(0, flows((1, 0), size="100KB"), probes={"interval": "1us"})
    scenario["topology"] = two_ways(1, "1126ns")
    scenario["switch"] = {"ecn": "off"}
    scenario["transport"] = {
        "paths": "spray",
        "cc": {"kind": "dcqcn", "cut_on_loss": cuts},
        "recovery": {"kind": "go_back_n", "nack_interval": "10us"},
    }
    summary = run(netweave, scenario)
    assert summary["packets"]["dropped"] == summary["flows"]["timeouts"] == 0
    assert summary["packets"]["retransmitted"] > 0
    assert (column(netweave, "probes/rate_bps").min() < 100e9) == cuts
