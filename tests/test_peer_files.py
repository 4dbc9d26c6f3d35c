"""The peers' own sample files load as their authors meant them."""

import itertools
import json

import pytest


def facts_of(netweave, topology):
    flow = {"kind": "flows", "flows": [{"src": 2, "dst": 3, "size": 1}]}
    path = netweave.write({"topology": topology, "workloads": [flow]})
    return json.loads(netweave("check", path, "--json").stdout)["fabric"]


@pytest.mark.parametrize(
    ("name", "hosts", "switches", "cables"),
    [
        ("hpcc/topology.txt", 65, 1, 65),
        ("hpcc/fat.txt", 320, 56, 480),
        ("hpcc/ali_32host_10rack.txt", 320, 28, 800),
        ("htsim/fat_tree_128_4os.topo", 128, 32 + 32 + 4, 128 + 128 + 32),
        ("htsim/leaf_spine_tiny.topo", 32, 4 + 2, 32 + 8),
        ("htsim/test.topo", 8, 4 + 4 + 4, 8 + 8 + 16),
    ],
)
def test_topologies(netweave, shared, name, hosts, switches, cables):
    topology = {"kind": "file", "format": name.split("/")[0], "path": str(shared / "data" / name)}
    facts = facts_of(netweave, topology)
    counts = [facts[key] for key in ("hosts", "switches", "cables")]
    assert counts == [hosts, switches, cables]


@pytest.mark.parametrize(
    ("name", "k", "flows", "size"),
    [
        ("one.cm", 4, 1, 2_000_000),
        ("foo2.cm", 8, 12, 24_000_000),
        ("outcast_incast.cm", 8, 21, 42_000_000),
        ("incast_3-1_overlapped.tm", 8, 3, 2_500_000),
        ("test_cr_1f10m1p.cm", 2, 1, 40_860),
        ("generated_butterfly_16.cm", 4, 24, 2_400_000),
        ("generated_a2a_prio_multishot_16.cm", 4, 30, 3_000_000),
        ("ours/barrier.cm", 4, 3, 408_000),
        ("ours/failure.cm", 4, 1, 2_000_000),
    ],
)
def test_matrices(netweave, shared, name, k, flows, size):
    workload = {"kind": "flows", "path": str(shared / "data/htsim" / name)}
    topology = {"kind": "fat_tree", "k": k}
    summary = netweave.run({"extends": "uec-400g", "topology": topology, "workloads": [workload]})
    assert (summary["flows"]["finished"], summary["flows"]["delivered_bytes"]) == (flows, size)


@pytest.mark.parametrize(
    "name", ["WebSearch_distribution", "FbHdp_distribution", "AliStorage2019", "GoogleRPC2008"]
)
def test_size_distributions(netweave, shared, name):
    path = shared / f"data/hpcc/{name}.txt"
    points = [tuple(map(float, line.split())) for line in path.read_text().splitlines() if line]
    steps = itertools.pairwise(points)
    mean = sum((low + high) / 2 * (above - below) / 100 for (low, below), (high, above) in steps)
    # Long enough for two hosts to start 4000 flows of that mean size.
    duration = f"{2000 * mean * 8 / 50e9:.9f}s"
    workload = {"kind": "poisson", "load": 0.5, "sizes": str(path), "duration": duration}
    scenario = {"topology": {"kind": "star", "hosts": 2}, "workloads": [workload]}
    summary = netweave.run(scenario | {"stop": {"time": "1us"}})
    assert summary["flows"]["total"] == pytest.approx(4000, rel=0.06)


def test_sample_config(netweave, shared):
    warnings = netweave("import", "hpcc", shared / "data/hpcc/config.txt", "-o", "s.yaml").stderr
    assert "announces 65 links" in warnings
    assert "announces 2 flows" in warnings
    assert netweave.run(netweave.folder / "s.yaml")["flows"]["finished"] == 2


def test_standalone_times_equal_those_of_ns3(netweave, shared):
    folder = shared / "reference/ns3-hpcc/e_victim_buf4"
    netweave("import", "hpcc", folder / "config_hp.txt", "-o", "s.yaml")
    netweave("run", "s.yaml", "-o", "r.h5")
    ours = netweave("export", "r.h5", "--format", "hpcc-fct").stdout

    def fixed(text):
        return sorted((line.split()[:5], line.split()[7]) for line in text.splitlines())

    assert fixed(ours) == fixed((folder / "fct_hp.txt").read_text())
