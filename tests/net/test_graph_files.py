import json
import re
from xml.etree import ElementTree

import h5py
import pytest
import yaml

WORK = [{"kind": "flows", "flows": [{"src": 0, "dst": 1, "size": "1MB"}]}]
ODD = 'Rack "7" <a&amp;b> \\N é'
NAMED = {
    "kind": "graph",
    "hosts": ["Alice", ODD],
    "switches": {"leaf": ["Left", "Right"]},
    "links": [
        {"between": ["Right", "Left"], "count": 2, "length": "30m", "medium": "lpo"},
        {"between": ["Alice", "Left"], "encryption": {"overhead": "24B"}, "fec_latency": "9ns"},
        {"between": [ODD, "Right"], "rate": "25Gbps", "loss": 1e-9, "bit_error_rate": 1e-15},
    ],
}
FROM_FILE = {"kind": "file", "format": "graphml", "path": "in.graphml"}
GRAPHML = """<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="d0" for="node" attr.name="kind" attr.type="string"><default>host</default></key>
  <key id="d1" for="edge" attr.name="rate" attr.type="string"/>
  <key id="d2" for="node" attr.name="name" attr.type="string"/>
  <graph edgedefault="undirected">
    <node id="s"><data key="d0">Switch</data><data key="d2">ToR</data></node>
    <node id="a"/>
    <node id="b"/>
    <edge source="a" target="s"><data key="d1">400Gbps</data></edge>
    <edge source="s" target="b"/>
  </graph>
</graphml>
"""


def scenario(topology, **more):
    return {"topology": topology, "workloads": WORK, **more}


def tables(netweave, given):
    """Of a run: node names, and each link's ends, port, rate, delay and bytes."""
    netweave.run(given, "-o", "out.h5")
    with h5py.File(netweave.folder / "out.h5") as result:
        keys = ("src", "dst", "port", "rate_bps", "delay_ps", "tx_bytes")
        links = {key: list(result["links"][key]) for key in keys}
        return {"names": list(result["nodes/name"].asstr()), **links}


def test_two_hosts_wired_directly(netweave):
    topology = {"kind": "graph", "hosts": 2, "links": [["host0", "host1"]]}
    summary = netweave.run(scenario(topology, transport={"cc": "none"}))
    assert summary["slowdown"]["max"] == 1
    fabric = summary["fabric"]
    assert (fabric["switches"], fabric["nic_ports"], fabric["diameter"]) == (0, 2, 1)
    assert (fabric["bisection_bps"], fabric["bisection_accuracy"]) == (100e9, "exact")


def test_parallel_links_all_carry_traffic(netweave):
    links = [["host0", "switch0"], ["host1", "switch1"]]
    links += [{"between": ["switch0", "switch1"], "count": 3}]
    topology = {"kind": "graph", "hosts": 2, "switches": 2, "links": links}
    run = tables(netweave, scenario(topology, extends="uec-400g"))
    rows = zip(run["src"], run["dst"], run["tx_bytes"], strict=True)
    shares = [sent / 1e6 for src, dst, sent in rows if (src, dst) == (2, 3)]
    assert shares == pytest.approx([1 / 3] * 3, rel=0.3)


@pytest.mark.parametrize("name", ["Alice", "alice"])
def test_faults_use_the_users_names(netweave, name):
    faults = [{"kind": "degrade", "link": [name, "Left"], "rate": "1Gbps"}]
    summary = netweave.run(scenario(NAMED, faults=faults))
    assert summary["fct_ps"]["max"] > 8e9  # a megabyte at 1 Gb/s


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"links": [["Alice", "Lfet"]]}, "did you mean 'Left'"),
        ({"links": [["Left", "Left"]]}, "to itself"),
        ({"links": [["Left"]]}, "topology.links.0: expected [a, b]"),
        ({"links": [{"between": ["Left", "Right"], "rte": "1Gbps"}]}, "did you mean 'rate'"),
        ({"switches": {"nic": ["Left", "Right"]}}, "is in no server"),
        ({"links": []}, "has no link"),
        ({"hosts": ["Alice", "Left"]}, "two nodes are called 'Left'"),
        ({"hosts": "Alice"}, "a list of names"),
        ({"hosts": ["Alice", "a\nb"]}, "one line"),
    ],
)
def test_bad_lists_are_refused_with_their_line(netweave, change, message):
    error = netweave.refuses("check", netweave.write(scenario(NAMED | change)))
    assert message in error
    assert re.search(r"scenario.yaml:\d+", error)


@pytest.mark.parametrize(
    "topology",
    [
        NAMED,
        {"kind": "fat_tree", "k": 4, "link": {"length": "2m"}, "uplink": {"delay": "3us"}},
        {"kind": "leaf_spine", "leaves": 3, "hosts_per_leaf": 2, "spines": 2, "parallel_links": 2},
        {"kind": "file", "path": "switch_last_but_one.txt"},
    ],
)
def test_graphml_out_then_in_gives_the_same_fabric(netweave, topology):
    text = "4 1 3\n2\n3 2 1Gbps 1us 0\n1 2 5Gbps 2us 0\n0 2 9Gbps 3us 0\n"
    (netweave.folder / "switch_last_but_one.txt").write_text(text)
    facts = []
    for source, name in ((topology, "in.graphml"), (FROM_FILE, "again.graphml")):
        done = netweave("check", netweave.write(scenario(source)), "--json", "--graphml", name)
        facts.append({key: json.loads(done.stdout)[key] for key in ("fabric", "cost", "warnings")})
    assert facts[0] == facts[1]
    written = (netweave.folder / "in.graphml").read_text()
    assert written == (netweave.folder / "again.graphml").read_text()
    assert tables(netweave, scenario(topology)) == tables(netweave, scenario(FROM_FILE))


@pytest.mark.parametrize(
    "topology",
    [
        {"kind": "rail", "servers": 3, "server": {"gpus": 4}},
        {"kind": "rail", "servers": 3, "server": {"gpus": 4, "nics": 2}},
        {"kind": "rail_only", "servers": 3, "server": {"gpus": 4}},
        {"kind": "multi_plane", "servers": 3, "server": {"gpus": 4}},
    ],
)
@pytest.mark.parametrize("dst", [1, 4, 7])
def test_servers_survive_graphml(netweave, topology, dst):
    work = [{"kind": "flows", "flows": [{"src": 0, "dst": dst, "size": "1KB"}]}]
    netweave("check", netweave.write(scenario(topology)), "--graphml", "in.graphml")
    built, read = (netweave.run(scenario(one, workloads=work)) for one in (topology, FROM_FILE))
    for key in ("fabric", "cost", "fct_ps"):
        assert built[key] == read[key]


def test_names_stay_text_in_both_formats(netweave):
    netweave("check", netweave.write(scenario(NAMED)), "--graphml", "g.xml", "--dot", "g.dot")
    nodes = ElementTree.parse(netweave.folder / "g.xml").findall(".//{*}node")
    assert [node.get("id") for node in nodes] == ["Alice", ODD, "Left", "Right"]
    dot = (netweave.folder / "g.dot").read_text()
    assert r'label="Rack \"7\" <a&amp;amp;b> \\N é"' in dot
    assert dot.count(" -- ") == 4


@pytest.mark.parametrize(
    "text",
    [
        GRAPHML,
        "\ufeff" + GRAPHML.replace("\n", "\r\n"),
        GRAPHML.replace("undirected", "directed"),
        GRAPHML.replace("undirected", "directed").replace(
            "</graph>", '<edge source="b" target="s"/></graph>'
        ),
    ],
)
def test_graphml_from_other_programs(netweave, text):
    (netweave.folder / "in.graphml").write_text(text, newline="")
    run = tables(netweave, scenario(FROM_FILE | {"link": {"rate": "25Gbps"}}))
    assert run["names"] == ["a", "b", "ToR"]
    assert run["rate_bps"] == [400e9, 25e9, 400e9, 25e9]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("400Gbps", "400", "in.graphml:10: rate: '400' needs a unit"),
        ("<default>host</default>", "", "in.graphml:8: node 'a' needs the attribute 'kind'"),
        ('target="b"', 'target="c"', "in.graphml:11: a link ends at 'c'"),
        ('key="d1"', 'key="d9"', "in.graphml:10: no <key> has the id 'd9'"),
        ('<node id="b"/>', '<node id="b"><graph/></node>', "in.graphml:9: a fabric is one flat"),
        ("</graphml>", "", "not well-formed XML"),
    ],
)
def test_bad_graphml_is_refused(netweave, old, new, message):
    (netweave.folder / "in.graphml").write_text(GRAPHML.replace(old, new))
    assert message in netweave.refuses("check", netweave.write(scenario(FROM_FILE)))


def test_unknown_attributes_are_named(netweave):
    (netweave.folder / "in.graphml").write_text(GRAPHML.replace('"rate"', '"bandwidth"'))
    assert "ignored: bandwidth" in netweave.run(scenario(FROM_FILE))["warnings"][0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--dot new.dot --graphml in.graphml", "is an input"),
        ("--graphml new.xml --dot scenario.yaml", "is an input"),
        ("--graphml both --dot ./both", "by both"),
        ("--graphml new.xml --dot absent/g.dot", "no folder"),
    ],
)
def test_bad_outputs_write_nothing(netweave, words, message):
    (netweave.folder / "in.graphml").write_text(GRAPHML)
    assert message in netweave.refuses("check", netweave.write(scenario(FROM_FILE)), *words.split())


def test_the_manuals_scenarios_run(netweave, root):
    blocks = re.findall(r"```yaml\n(.*?)```", (root / "docs/fabrics.md").read_text(), re.DOTALL)
    assert blocks
    for block in blocks:
        assert netweave.run(scenario(NAMED) | yaml.safe_load(block))["status"] == "complete"


PLAIN = """<?xml version="1.0" encoding="utf-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="a" for="node" attr.name="label" attr.type="string"/>
  <key id="b" for="edge" attr.name="LinkSpeedRaw" attr.type="double"/>
  <key id="c" for="node" attr.name="hosts" attr.type="int"/>
  <graph edgedefault="undirected">
    <node id="0"><data key="a">Quay</data></node>
    <node id="1"><data key="a">Mill</data></node>
    <node id="2"><data key="a">Hill</data></node>
    <edge source="0" target="1"><data key="b">10000000000.0</data></edge>
    <edge source="1" target="2"><data key="b">2.5e9</data></edge>
  </graph>
</graphml>
"""


def test_hosts_are_attached_to_a_plain_graph(netweave):
    (netweave.folder / "in.graphml").write_text(PLAIN)
    assert "topology.hosts_per_switch" in netweave.refuses(
        "check", netweave.write(scenario(FROM_FILE))
    )
    found = tables(netweave, scenario(FROM_FILE | {"hosts_per_switch": 1}))
    names = found["names"]
    assert names == ["host0", "host1", "host2", "Quay", "Mill", "Hill"]
    ends = zip(found["src"], found["dst"], found["rate_bps"], strict=True)
    assert {(names[src], names[dst]): rate for src, dst, rate in ends if src < dst} == {
        ("host0", "Quay"): 100e9,
        ("host1", "Mill"): 100e9,
        ("host2", "Hill"): 100e9,
        ("Quay", "Mill"): 10e9,
        ("Mill", "Hill"): 2.5e9,
    }


def test_a_map_may_repeat_a_name_and_say_where_hosts_are(netweave):
    text = PLAIN.replace("Hill", "Quay").replace(
        "Mill</data>", 'host1</data><data key="c">0</data>'
    )
    text = text.replace("</graph>", '<edge source="2" target="2"/></graph>')
    (netweave.folder / "in.graphml").write_text(text)
    given = scenario(FROM_FILE | {"hosts_per_switch": 2})
    names = tables(netweave, given)["names"]
    assert names == ["host0", "host2", "host3", "host4", "Quay", "host1", "Quay_2"]
    assert "from '2' to itself is left out" in netweave.run(given)["warnings"][0]
    (netweave.folder / "in.graphml").write_text(text.replace(">0</data>", ">-1</data>"))
    assert "in.graphml:8: a switch has 0 to" in netweave.refuses("check", netweave.write(given))


@pytest.mark.parametrize("engine", ["packet", "flow"])
def test_a_torus_that_is_read_back_gets_lanes_or_names_a_cycle(netweave, engine):
    work = [{"kind": "permutation", "size": "100KB"}]
    torus = {"topology": {"kind": "torus", "dims": [6, 6]}, "workloads": work}
    netweave("check", netweave.write(torus), "--graphml", "in.graphml")
    given = {"topology": FROM_FILE, "workloads": work, "engine": engine}
    assert re.search(
        r"routing.lanes +class 3 on 3 0", netweave("check", netweave.write(given)).stdout
    )
    summary = netweave.run(given)
    assert (summary["status"], summary["warnings"]) == ("complete", [])
    # Seven lossless classes leave one spare lane, which is too few to share.
    work += [work[0] | {"class": each} for each in (0, 1, 2, 4, 5)]
    text = netweave("check", netweave.write(given | {"engine": "packet"})).stdout
    assert re.search(r"can deadlock in the cycle (switch\d+)( -> switch\d+){3,} -> \1; ", text)
