"""`import hpcc`, on an experiment of our own."""

import json

import pytest
import yaml

TOPOLOGY = """5 2 4
3 4
0 3 100Gbps 1us 0
1 3 100Gbps 1us 0
2 4 100Gbps 1us 0
3 4 400Gbps 1us 0
"""
CONFIG = """TOPOLOGY_FILE mix/topology.txt
FLOW_FILE mix/flow.txt
L2_ACK_INTERVAL 1
RATE_AI 30Mb/s  RATE_HAI 300Mb/s
RP_TIMER 200
KMIN_MAP 2 100000000000 100 400000000000 400
KMAX_MAP 2 100000000000 500 400000000000 2000
PMAX_MAP 2 100000000000 0.1 400000000000 0.3
"""


@pytest.fixture
def config(tmp_path):
    folder = tmp_path / "experiment/mix"
    folder.mkdir(parents=True)
    (folder / "topology.txt").write_text(TOPOLOGY)
    (folder / "flow.txt").write_text("1\n0 2 3 100 1000 2.0\n")
    (folder / "config.txt").write_text(CONFIG)
    return folder / "config.txt"


def imported(netweave, config, more=""):
    config.write_text(CONFIG + more)
    warnings = netweave("import", "hpcc", config, "-o", "out.yaml").stderr
    return yaml.safe_load((netweave.folder / "out.yaml").read_text()), warnings


@pytest.mark.parametrize(
    ("mode", "packet", "ack"),
    [(1, 1048, 60), (3, 1090, 88), (7, 1056, 60), (8, 1048, 60), (10, 1050, 60)],
)
def test_each_algorithm_has_its_wire_sizes(netweave, config, mode, packet, ack):
    imported(netweave, config, f"CC_MODE {mode}\n")
    fct = netweave.run(netweave.folder / "out.yaml")["fct_ps"]["max"]
    assert fct == 6_000_000 + (packet + ack) * (80 + 20 + 80)


def test_values_arrive_with_their_units(netweave, config):
    scenario, warnings = imported(netweave, config, "BUFFER_SIZE 12\nSIMULATOR_STOP_TIME 2.5\n")
    assert warnings == ""
    assert scenario["topology"]["path"] == "experiment/mix/topology.txt"
    assert scenario["stop"]["time"] == "2.5s"
    assert scenario["switch"]["buffer"] == "12MiB"
    assert scenario["switch"]["flow_control"]["headroom"] == "3us"
    curve = {"rate": "400Gbps", "kmin": "400KB", "kmax": "2000KB", "pmax": 0.3}
    assert scenario["switch"]["ecn"]["by_rate"][1] == curve
    cc = scenario["transport"]["cc"]
    assert (cc["increase_interval"], cc["hyper_increase"]) == ("200us", "300Mb/s")
    assert (cc["window"], cc["base_rtt"]) == ("fixed", "6.18us")


def test_faults(netweave, config):
    (config.parent / "topology.txt").write_text(
        TOPOLOGY.replace("100Gbps 1us 0", "100Gbps 1us 0.5")
    )
    scenario, _ = imported(netweave, config, "LINK_DOWN 500 1 3\nERROR_RATE_PER_LINK 0.01\n")
    loss, down = scenario["faults"]
    assert (loss["link"], loss["probability"]) == (["switch3", "switch4"], 0.01)
    assert (down["link"], down["at"]) == (["host1", "switch3"], "2.0005s")
    assert scenario["reconvergence"] == {"local": "0us", "global": "0us"}


@pytest.mark.parametrize(
    "line",
    [
        "RATE_BOUND 0",
        "L2_BACK_TO_ZERO 1",
        "GLOBAL_T 0",
        "CC_MODE 10",
        "RATE_AJ 5Mb/s",
        "RP_TIMER 4",
        "QLEN_MON_FILE q.txt",
        "ALPHA_RESUME_INTERVAL 4.9",
        "KMIN_MAP 1 100000000000 5",
    ],
)
def test_names_what_it_cannot_honour(netweave, config, line):
    _, warnings = imported(netweave, config, line)
    assert f" {line.split()[0]}: " in warnings
    assert line.split()[0] in (netweave.folder / "out.yaml").read_text()


def test_comments_and_line_ends_change_nothing(netweave, config):
    plain, _ = imported(netweave, config)
    text = "\ufeff# CC_MODE 3\n" + CONFIG.replace("200\n", "200 {in us}\n").replace("LE ", "LE\n\t")
    config.write_bytes(text.replace("\n", "\r\n").encode())
    assert "CC_MODE" in netweave("import", "hpcc", config, "-o", "out.yaml").stderr
    assert yaml.safe_load((netweave.folder / "out.yaml").read_text()) == plain


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("CC_MODE 5", "CC_MODE"),
        ("EWMA_GAIN 0,5", "comma"),
        ("EWMA_GAIN 7", "cc.g"),
        ("MIN_RATE fast", "MIN_RATE"),
        ("KMAX_MAP 2 100000000000 5", "KMAX_MAP"),
        ("LINK_DOWN 1 0 9", "no node 9"),
        ("LINK_DOWN 1 0 1", "no link"),
        ("FLOW_FILE gone.txt", "gone.txt"),
        ("BUFFER_SIZE", "BUFFER_SIZE"),
    ],
)
def test_a_fault_names_its_line_and_spares_the_output(netweave, config, line, cause):
    config.write_text(CONFIG + line)
    (netweave.folder / "out.yaml").write_text("mine")
    message = netweave.refuses("import", "hpcc", config, "-o", "out.yaml")
    assert "config.txt:9:" in message
    assert cause in message
    assert (netweave.folder / "out.yaml").read_text() == "mine"


@pytest.mark.parametrize("name", ["config.txt", "flow.txt", "topology.txt"])
def test_never_replaces_an_input(netweave, config, name):
    assert "is an input" in netweave.refuses("import", "hpcc", config, "-o", config.parent / name)


def test_the_working_directory_comes_first(netweave, config):
    (netweave.folder / "mix").mkdir()
    (netweave.folder / "mix/flow.txt").write_text("1\n1 2 3 100 77 2.0\n")
    imported(netweave, config)
    summary = json.loads(netweave("run", netweave.folder / "out.yaml", "--json", cwd="/").stdout)
    assert summary["flows"]["bytes"] == 77
