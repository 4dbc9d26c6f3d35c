"""What a model declares reaches the summary, the file, sweeps, `expect` and the reference."""

import re
import subprocess

import h5py
import pandas as pd
import pytest
from conftest import ROOT, Program

import netweave as package

# 1,000 data packets go up from leaf0, and their 1,000 ACKs go up from leaf1.
ROUTED = {
    "extends": "roce-100g",
    "topology": {"kind": "leaf_spine", "leaves": 2, "hosts_per_leaf": 2, "spines": 2},
    "switch": {"routing": "in_turn"},
    "transport": {"cc": "none", "ack_every": "1B"},
    "workloads": [{"kind": "flows", "flows": [{"src": 0, "dst": 2, "size": "1MB"}]}],
}


@pytest.fixture(scope="module")
def lab_path(tmp_path_factory):
    """The program with the manual's routing policy and a receiver-driven control."""
    folder = tmp_path_factory.mktemp("lab")
    blocks = re.findall(r"```cpp\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL)
    (folder / "in_turn.cpp").write_text(next(block for block in blocks if "in_turn" in block))
    build = Program(folder).path.parent
    sources = ["in_turn.cpp", ROOT / "tests/app/models/one_at_a_time.cpp", ROOT / "app/main.cpp"]
    links = [f"-L{build}", f"-Wl,-rpath,{build}", "-lnetweave"]
    subprocess.run(
        ["c++", "-std=c++20", f"-I{ROOT}", *sources, *links, "-o", "lab"], cwd=folder, check=True
    )
    return folder / "lab"


@pytest.fixture
def lab(netweave, lab_path):
    netweave.path = lab_path
    return netweave


def test_a_counter_and_a_series_reach_the_summary_and_the_file(lab, tmp_path):
    own = lab.run(ROUTED, "-o", "a.h5")["routing"]["in_turn"]
    assert own == {"choices": 2000, "queue": {"mean": 0, "min": 0, "max": 0}}
    result = package.open(tmp_path / "a.h5")
    by_node = dict(
        zip(result.nodes.name, result.table("counters")["routing.in_turn.choices"], strict=True)
    )
    assert {name: count for name, count in by_node.items() if count} == {
        "leaf0": 1000,
        "leaf1": 1000,
    }
    samples = result.table("routing.in_turn.queue")
    assert samples.attrs["units"]["value"] == "bytes"
    assert samples.groupby(["node", "label"]).size().tolist() == [500] * 4
    assert samples.time_ps.is_monotonic_increasing
    assert re.search(r"routing.in_turn.choices +2,000", lab("run", "scenario.yaml").stdout)


def test_neither_threads_nor_telemetry_change_them(lab, tmp_path):
    busy = ROUTED | {
        "topology": {"kind": "leaf_spine", "leaves": 8, "hosts_per_leaf": 8, "spines": 3},
        "transport": {"cc": "none", "recovery": "selective"},
        "workloads": [{"kind": "permutation", "size": "300KB"}],
    }
    one = lab.run(busy, "--threads=1", "-o", "1.h5")
    assert one["routing"]["in_turn"]["queue"]["max"] > 0
    for words in (["--threads=4", "-o", "4.h5"], ["--set", "telemetry=off", "-o", "off.h5"]):
        other = lab.run(busy, *words)
        assert (other["routing"], other["digest"]) == (one["routing"], one["digest"])
    first, second = (
        package.open(tmp_path / name).table("routing.in_turn.queue") for name in ("1.h5", "4.h5")
    )
    assert first.equals(second)
    assert first.value.mean() == pytest.approx(one["routing"]["in_turn"]["queue"]["mean"])
    assert "routing.in_turn.queue" not in package.open(tmp_path / "off.h5").tables


def test_expect_reads_a_bound_in_the_declared_unit(lab):
    def misses(expect, code):
        return lab.run(ROUTED | {"expect": expect}, code=code)["expect_misses"]

    assert misses({"routing.in_turn.queue.max": {"max": "1KB"}}, 0) == []
    assert "choices is 2000" in misses({"routing.in_turn.choices": {"max": 1999}}, 4)[0]
    unused = lab.write(ROUTED | {"switch": {}, "expect": {"routing.in_turn.choices": 0}})
    assert "no such value" in lab.refuses("run", unused)


def test_a_sweeps_columns_and_the_reference_have_the_unit_and_help(lab, tmp_path):
    lab(
        "sweep",
        lab.write(ROUTED | {"sweep": {"grid": {"switch.routing": ["ecmp", "in_turn"]}}}),
        "-o",
        "both",
    )
    choices = package.open(tmp_path / "both").summary.set_index("switch.routing")[
        "routing.in_turn.choices"
    ]
    assert choices.isna().to_dict() == {"ecmp": True, "in_turn": False}
    assert choices["in_turn"] == 2000
    with h5py.File(tmp_path / "both/summary.h5") as file:
        labels = {}
        file.visititems(lambda name, item: labels.update({name.split("/")[-1]: dict(item.attrs)}))
    assert labels["routing.in_turn.queue.max"]["units"] == "bytes"
    assert labels["routing.in_turn.queue.max"]["long_name"] == "Queue at the chosen port: maximum"
    assert re.search(
        r"routing.in_turn.queue\S* +bytes +Queue at", lab("list", "routing", "in_turn").stdout
    )


def test_a_study_and_a_search_can_use_them(lab, tmp_path):
    study = {
        "scenario": ROUTED,
        "vary": {"switch.routing": ["ecmp", "in_turn"]},
        "values": {"choices": {"is": "routing.in_turn.choices"}},
        "plots": [{"x": "switch.routing", "y": "choices"}],
    }
    lab("study", lab.write(study), "--keep", "kept")
    choices = pd.read_csv(tmp_path / "kept/values.csv").choices
    assert (choices.isna().tolist(), choices[1]) == ([True, False], 2000)

    sizes = {"workloads.0.flows.0.size": ["1MB", "3KB"]}
    search = {"tune": {"space": sizes, "minimize": "routing.in_turn.choices", "trials": 8}}
    lab("tune", lab.write(ROUTED | search), "-o", "found")
    assert "3KB" in (tmp_path / "found/best.yaml").read_text()


def test_a_receiver_driven_control_is_one_file(lab, incast):
    summary = lab.run(incast, "--set", "transport.cc=one_at_a_time")
    wire_bytes = 2000 * 1048
    assert summary["cc"]["one_at_a_time"]["most_wanted"] == wire_bytes
    # Flow k of 8 ends after k flows' time at 80 ps a byte, and no queue builds up.
    assert summary["fct_ps"]["mean"] == pytest.approx(4.5 * wire_bytes * 80, rel=0.02)
    assert summary["links"]["max_queue_bytes"] <= 8 * 1048


def test_an_undeclared_counter_is_refused_by_name(lab, incast):
    words = ["--set", "transport.cc={kind: one_at_a_time, counter: most_wnted}"]
    assert "declares no counter 'most_wnted'" in lab.refuses("run", lab.write(incast), *words)


@pytest.mark.parametrize(
    "workload",
    [
        "{kind: perftest, test: write_bw, iterations: 5}",
        "{kind: perftest, test: write_lat, iterations: 5}",
        "{kind: moe, experts: 16, top_k: 2, tokens: 4, network: ideal}",
        "{kind: checkpoint, writers: 2, size: 1MB, network: ideal}",
        "{kind: inference, model: llama3_8b, requests: 2, network: ideal}",
        "{kind: rlhf, actor: {model: llama3_8b}, batch: 2, output: 4, network: ideal}",
    ],
)
def test_every_column_of_a_sweep_is_declared(netweave, tmp_path, workload):
    text = f"topology: {{kind: star, hosts: 16}}\nsweep: {{repeats: 1}}\nworkloads: [{workload}]"
    netweave("sweep", netweave.write(text), "-o", "out")
    units = package.open(tmp_path / "out").summary.attrs["units"]
    assert "unknown" not in units.values()
    assert all(unit == "ps" for key, unit in units.items() if "_ps" in key)
