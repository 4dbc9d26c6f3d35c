"""Circuits that are set for the traffic: pods, the slices of a torus, and a model of one's own."""

import json
import re

import pytest

import netweave as nw

US = 1_000_000
MTU, WIRE = 4000, 4096
PACKET = WIRE * 8 * 10  # picoseconds at 100 Gb/s
HOSTS = 6  # of a pod, which has as many optical ports
FLOW = {"kind": "flow", "trials": {"hops": 100_000}}
EACH_ENGINE = pytest.mark.parametrize("engine", ["packet", FLOW], ids=["packet", "flow"])


def between(pairs, size, **keys):
    """Each host of a pod sends to its like in another."""
    flows = [
        {"src": one * HOSTS + host, "dst": other * HOSTS + host, "size": size}
        for one, other in pairs
        for host in range(HOSTS)
    ]
    return {"kind": "flows", "flows": flows} | keys


def pods(*workloads, **circuits):
    """Four pods of one leaf and one spine. Packets are spread evenly over parallel links."""
    return {
        "extends": "roce-100g",
        "topology": {
            "kind": "optical_pods",
            "servers": 4 * HOSTS,
            "server": {"gpus": 1},
            "servers_per_leaf": HOSTS,
            "servers_per_pod": HOSTS,
            "circuits": circuits,
        },
        "switch": {"routing": "drill"},
        "transport": {
            "cc": "none",
            "mtu": MTU,
            "header": WIRE - MTU,
            "recovery": {"kind": "selective", "loss_detection": "timer"},
        },
        "workloads": list(workloads),
    }


def circuits_of(result, time=0):
    """How many circuits are set between each two pods."""
    rows = result.table("circuits").join(result.links[["src", "dst"]], on="link")
    rows = rows[(rows.set_ps <= time) & ((rows.until_ps > time) | (rows.until_ps < 0))]
    first = 4 * HOSTS + 4
    counts = rows[rows.src < rows.dst].groupby(["src", "dst"]).size()
    return {(one - first, other - first): count for (one, other), count in counts.items()}


def drain_time(size, circuits):
    return HOSTS * size / MTU * PACKET / circuits


@EACH_ENGINE
def test_circuits_from_a_skewed_matrix_beat_a_uniform_mesh(engine):
    size = 20_000_000
    work = between([(0, 1), (2, 3)], size)
    mesh, ring, tailored = (
        nw.run(pods(work, **keys) | {"engine": engine})
        for keys in ({"kind": "uniform"}, {}, {"ring": False})
    )
    assert set(circuits_of(mesh).values()) == {2}
    assert circuits_of(ring) == {(0, 1): 5, (1, 2): 1, (2, 3): 5, (0, 3): 1}
    assert circuits_of(tailored) == {(0, 1): 6, (2, 3): 6}
    for result, circuits in ((mesh, 2), (ring, 5), (tailored, 6)):
        assert result.summary["sim_time_ps"] == pytest.approx(drain_time(size, circuits), rel=0.03)


def test_they_also_beat_a_mesh_with_two_hop_routing(netweave):
    # Each pair has two circuits, and shares two paths of two circuits with the other pair.
    size = 20_000_000
    scenario = pods(between([(0, 1), (1, 0), (2, 3), (3, 2)], size), kind="uniform")
    scenario["switch"]["routing"] = "two_hop"
    assert netweave.run(scenario)["sim_time_ps"] == pytest.approx(drain_time(size, 4), rel=0.05)


def test_circuits_are_in_proportion_to_the_busier_direction():
    matrix = [[0, 30, 10, 20], [0, 0, 0, 0], [0, 20, 0, 30], [0, 10, 0, 0]]
    result = nw.run(pods(between([(0, 1)], 1), phases=[{"matrix": matrix}]))
    assert circuits_of(result) == {(0, 1): 3, (0, 2): 1, (0, 3): 2, (1, 2): 2, (1, 3): 1, (2, 3): 3}


def test_a_phase_can_follow_one_parallelism_of_a_job():
    job = {
        "kind": "training",
        "model": {"kind": "llama3_8b", "layers": 2, "vocabulary": 0},
        "parallelism": {"pipeline": 2, "outermost": "pipeline"},
        "batch": 2 * HOSTS,
        "sequence": 128,
    }
    phases = [{"parallelism": ["pipeline"]}, {"at": "1s", "parallelism": ["data"]}]
    result = nw.run(pods(job, ring=False, phases=phases) | {"stop": {"time": "1us"}})
    assert circuits_of(result) == {(0, 2): 6, (1, 3): 6}
    assert circuits_of(result, 10**12) == {(0, 1): 6, (2, 3): 6}


@EACH_ENGINE
@pytest.mark.parametrize("dark", [0, 300, 10_000])
def test_the_next_job_waits_for_the_dark_time(engine, dark):
    size = 8_000_000
    jobs = between([(0, 1), (2, 3)], size), between([(0, 2), (1, 3)], size, start="1ms")
    result = nw.run(pods(*jobs, ring=False, dark=f"{dark}us") | {"engine": engine})
    assert circuits_of(result, 1000 * US) == {(0, 2): 6, (1, 3): 6}
    sending = result.summary["sim_time_ps"] - (1000 + dark) * US
    assert sending == pytest.approx(drain_time(size, 6), rel=0.04)
    assert result.summary["warnings"] == []


@pytest.mark.parametrize("control", ["pfc", "credit"])
def test_rewiring_under_load_loses_nothing_and_nothing_crosses_a_dark_circuit(control):
    def only(one, other):
        return [[int((a, b) == (one, other)) for b in range(4)] for a in range(4)]

    phases = [
        {"at": f"{100 * number}us", "matrix": only(0, other)}
        for number, other in enumerate([1, 2, 1])
    ]
    scenario = pods(between([(0, 1), (0, 2)], "2MB"), dark="30us", phases=phases)
    scenario["switch"]["flow_control"] = control
    result = nw.run(scenario | {"packet_trace": "on"})
    assert (result.summary["status"], result.summary["packets"]["dropped"]) == ("complete", 0)
    assert result.digest == nw.run(scenario, threads=2).digest
    spans = result.table("circuits").replace({"until_ps": {-1: 10**15}})
    assert set(zip(spans.set_ps, spans.lit_ps, strict=True)) == {
        (0, 0),
        (100 * US, 130 * US),
        (200 * US, 230 * US),
    }
    frames = result.table("packets").reset_index(names="frame").merge(spans, on="link")
    arrival = frames.time_ps + frames.bytes * 80 + US
    is_lit = (frames.time_ps >= frames.lit_ps) & (arrival <= frames.until_ps)
    assert is_lit.groupby(frames.frame).any().all()
    # The ring's circuit from pod 0 to pod 1 is never set anew, and works throughout.
    assert frames.time_ps.between(105 * US, 125 * US).any()


@EACH_ENGINE
def test_a_failed_optical_port_costs_its_share(netweave, engine):
    size = 20_000_000
    scenario = pods(between([(0, 1), (2, 3)], size), ring=False) | {"engine": engine}
    scenario["faults"] = [{"kind": "optical_port_down", "switch": "spine1", "port": 3}]
    assert netweave.run(scenario)["sim_time_ps"] == pytest.approx(drain_time(size, 5), rel=0.03)


def test_rewiring_changes_neither_the_price_nor_the_ports(netweave):
    jobs = between([(0, 1)], 1), between([(0, 2)], 1, start="1ms")
    fixed, rewired = (netweave.run(pods(*jobs, kind=kind)) for kind in ("uniform", "traffic"))
    assert fixed["cost"]["purchase"] == rewired["cost"]["purchase"]
    assert rewired["fabric"]["circuit_ports"] == 4 * HOSTS
    assert rewired["fabric"]["tiers"]["spine"]["ports"] == 4 * 2 * HOSTS


def test_an_exported_graph_has_only_the_first_circuits(netweave):
    jobs = between([(0, 1)], 1), between([(0, 2)], 1, start="1ms")
    netweave("check", netweave.write(pods(*jobs)), "--dot", "pods.dot")
    # Hosts have a link to their leaf and one in their server, and leaves as many to their spine.
    assert (netweave.folder / "pods.dot").read_text().count(" -- ") == 3 * 4 * HOSTS + 2 * HOSTS


def test_check_judges_each_job_on_its_own_circuits(netweave):
    def job(other, start):
        hosts = [pod * HOSTS + host for pod in (0, other) for host in range(HOSTS)]
        keys = {"kind": "collective", "op": "all_to_all", "size": "64MB"}
        return keys | {"hosts": hosts, "start": start}

    path = netweave.write(pods(job(1, "0ms"), job(2, "50ms")))
    first, second = json.loads(netweave("check", path, "--json").stdout)["estimate"]["workloads"]
    assert second["step_ps"] == pytest.approx(first["step_ps"], rel=0.02)


def torus(cubes, *workloads, **circuits):
    return {
        "extends": "roce-100g",
        "topology": {"kind": "optical_torus", "cubes": cubes, "cube": [4, 4], "circuits": circuits},
        "switch": {"flow_control": "credit"},
        "transport": {"cc": "none"},
        "workloads": list(workloads),
    }


def all_pairs(name, cubes, size=1, **keys):
    hosts = [cube * 16 + host for cube in cubes for host in range(16)]
    flows = [{"src": a, "dst": b, "size": size} for a in hosts for b in hosts if a != b]
    return {"name": name, "kind": "flows", "flows": flows} | keys


def hops_of_all_pairs(*sides):
    """The mean distance round a ring of even size is a quarter of it."""
    hosts = sides[0] * sides[1]
    return hosts * hosts * sum(sides) // 4 + 2 * hosts * (hosts - 1)


@pytest.mark.parametrize(("shapes", "sides"), [([], (8, 8)), ([[16, 4]], (16, 4))])
def test_each_job_gets_a_torus_of_its_own(netweave, shapes, sides):
    jobs = all_pairs("a", [0, 2, 3, 5]), all_pairs("b", [1])
    scenario = torus(6, *jobs, shapes=[{"workload": "a", "dims": dims} for dims in shapes])
    hops = netweave.run(scenario)["packets"]["data_hops"]
    assert hops == hops_of_all_pairs(*sides) + hops_of_all_pairs(4, 4)


def test_a_cube_has_the_96_fibres_of_tpu_v4(netweave):
    scenario = torus(1, between([(0, 1)], 1))
    del scenario["topology"]["cube"]
    assert netweave.run(scenario)["fabric"]["circuit_ports"] == 96


def test_a_lossless_slice_does_not_deadlock(netweave):
    scenario = torus(3, all_pairs("a", [0, 1, 2], "40KB"))
    scenario["switch"]["flow_control"] = {"kind": "credit", "credits": "4KB"}
    assert netweave.run(scenario)["status"] == "complete"


def test_cubes_are_cut_anew_for_the_next_job(netweave):
    first = all_pairs("a", [0, 1]), all_pairs("b", [2, 3])
    phases = [{}, {"at": "1ms", "workloads": ["c"]}]
    scenario = torus(4, *first, all_pairs("c", [1, 2], start="2ms"), dark="1ms", phases=phases)
    assert netweave.run(scenario)["packets"]["data_hops"] == 3 * hops_of_all_pairs(4, 8)


def test_a_job_on_the_ideal_network_keeps_its_slice(netweave):
    job = {"name": "a", "kind": "collective", "op": "all_reduce", "size": "1KB", "ranks": 32}
    scenario = torus(2, job, shapes=[{"workload": "a", "dims": [8, 4]}])
    real, ideal = (
        netweave.run(scenario, *words) for words in ([], ["--set", "workloads.0.network=ideal"])
    )
    assert ideal["fabric"] == real["fabric"]


def test_a_job_whose_cubes_are_taken_too_early_is_told_so(netweave):
    jobs = all_pairs("a", [0, 1], "100KB"), all_pairs("b", [1], start="20us")
    summary = netweave.run(torus(2, *jobs), code=3)
    assert summary["status"] == "failed"
    assert "of a any more; start the next workload later" in "".join(summary["diagnosis"])


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        (pods(between([(0, 1)], 1), phases=[{"at": "1ms"}]), "must be at 0"),
        (pods(between([(0, 1)], 1), phases=[{}, {}]), "later than the phase before"),
        (pods(between([(0, 1)], 1), phases=[{"matrix": [[1]]}]), "4 lists of 4 numbers"),
        (pods(between([(0, 1)], 1), phases=[{"workloads": ["x"]}]), "there are flows0"),
        (torus(2, all_pairs("a", [0]), kind="traffic"), "try 'slices'"),
        (torus(2, all_pairs("a", [0]), shapes=[{"workload": "a", "dims": [4, 8]}]), "are in 1"),
        (torus(2, all_pairs("a", [0]), shapes=[{"workload": "a", "dims": [4, 6]}]), "no multiple"),
        (torus(2, all_pairs("a", [0]), shapes=[{"workload": "b", "dims": [4, 4]}]), "no workload"),
    ],
)
def test_bad_keys_are_refused(netweave, scenario, message):
    assert message in netweave.refuses("check", netweave.write(scenario))


def test_the_manuals_model_is_a_plugin_and_cannot_overbook_a_port(netweave, root):
    (source,) = re.findall(r"```cpp\n(.*?)```", (root / "docs/optical.md").read_text(), re.DOTALL)
    (netweave.folder / "ring.cpp").write_text(source)
    size = 20_000_000
    scenario = pods(between([(0, 1)], size), kind="ring", width=3)
    summary = netweave.run(scenario, "--plugin", "ring.cpp")
    assert summary["sim_time_ps"] == pytest.approx(drain_time(size, 3), rel=0.03)
    words = "--plugin", "ring.cpp", "--set", "topology.circuits.width=4"
    done = netweave("check", netweave.write(scenario), *words, code=2)
    assert "more circuits than its 6 ports" in done.stderr


@pytest.mark.parametrize("job", ["dense", "experts"])
def test_the_engines_agree_on_a_job_and_its_neighbour_in_a_cluster_of_pods(netweave, job):
    model = {"kind": "llama3_8b", "layers": 1, "hidden": 1024, "ffn": 2048, "vocabulary": 0}
    jobs = {
        "dense": {"kind": "training", "model": model, "batch": 32, "sequence": 512},
        "experts": {"kind": "moe", "layers": 1, "tokens": 32},
    }
    neighbour = {"kind": "collective", "op": "all_reduce", "size": "16MiB"}
    scenario = {
        "extends": ["dgx-h100-ib", "uec-400g"],
        "topology": {
            "kind": "optical_pods",
            "servers": 8,
            "servers_per_leaf": 2,
            "servers_per_pod": 2,
            "core_oversubscription": 2,
        },
        "workloads": [
            keys | {"hosts": [host for host in range(64) if host // 8 % 2 == half]}
            for half, keys in enumerate([jobs[job], neighbour])
        ],
    }
    packets, flows = (netweave.run(scenario | {"engine": each}) for each in ("packet", "flow"))
    for exact, fluid in zip(packets["workloads"], flows["workloads"], strict=True):
        assert fluid["step_ps"]["mean"] == pytest.approx(exact["step_ps"]["mean"], rel=0.1)


def test_a_stray_flow_takes_no_circuits_and_a_successor_that_does_is_named(netweave):
    job = between([(0, 1), (2, 3)], "4MB", name="job")
    stray = {"kind": "flows", "flows": [{"src": 0, "dst": 1, "size": 1000}], "start": "50us"}
    alone, beside = (netweave.run(pods(job, *rest)) for rest in ([], [stray]))
    assert beside["sim_time_ps"] == pytest.approx(alone["sim_time_ps"], rel=0.01)
    assert not [text for text in beside["warnings"] if "took over" in text]
    successor = between([(0, 2), (1, 3)], "1MB", start="50us")
    warnings = netweave.run(pods(job, successor, dark="10us"))["warnings"]
    assert [text for text in warnings if text.startswith("job was still sending at 50us")]


@pytest.mark.parametrize("pairs", [[(0, 1), (2, 3)], [(0, 2), (1, 3)], [(0, 3), (1, 2)]])
def test_the_bisection_is_the_narrow_cut_whichever_pods_talk(netweave, pairs):
    def bisection(**keys):
        return netweave.run(pods(between(pairs, 1), **keys))["fabric"]["bisection_bps"]

    assert bisection(ring=False) == 0
    # The ring crosses the cut twice if the pairs are neighbours on it, and otherwise four times.
    assert bisection() == (4 if pairs[0] == (0, 2) else 2) * 100e9


@pytest.mark.parametrize(
    ("phases", "warning"),
    [
        ([{"parallelism": ["expert"]}], "no traffic between blocks"),
        ([{"matrix": [[int(a == b) for b in range(4)] for a in range(4)]}], "no traffic between"),
        ([{}, {"at": "1s", "matrix": [[1] * 4] * 4}], "after the run's end"),
    ],
)
def test_a_phase_that_does_nothing_is_named(netweave, phases, warning):
    (text,) = netweave.run(pods(between([(0, 1)], 1), phases=phases))["warnings"]
    assert "topology.circuits.phases" in text
    assert warning in text


def test_resends_that_rewiring_causes_are_explained(netweave):
    # The flows queue for two circuits, and then some move to new, idle ones.
    phases = [{"matrix": [[1] * 4] * 4}, {"at": "100us"}]
    scenario = pods(between([(0, 1)], "4MB"), dark="10us", phases=phases)
    scenario["switch"]["routing"] = "ecmp"
    assert netweave.run(scenario)["warnings"] == []
    scenario["transport"]["recovery"] = "go_back_n"
    summary = netweave.run(scenario)
    assert f"sent {summary['packets']['retransmitted']} packets again" in summary["warnings"][0]


@pytest.mark.parametrize(("dark", "is_named"), [("2ms", True), ("10us", False)])
def test_diagnose_names_a_long_wait_for_dark_circuits(netweave, dark, is_named):
    jobs = between([(0, 1)], "1MB"), between([(0, 2)], "8MB", start="1ms")
    netweave("run", netweave.write(pods(*jobs, ring=False, dark=dark)), "-o", "pods.h5")
    findings = json.loads(netweave("diagnose", "pods.h5", "--json").stdout)["findings"]
    assert [finding["kind"] for finding in findings[:1]] == ["dark_circuit"] * is_named
