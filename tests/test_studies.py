import re
import xml.etree.ElementTree as ET
from pathlib import Path

import pandas as pd
import pytest
import yaml

ROOT = Path(__file__).resolve().parent.parent
STUDIES = sorted(ROOT.glob("configs/studies/*.yaml"))

LONE_FLOW = """\
scenario:
  topology: {kind: star, hosts: 2, link: {delay: 1us}}
  transport: {cc: none, mtu: 1000B, header: 0B, ack: 100B}
  workloads: [{name: job, kind: flows, path: flows.csv}]
vary:
  rate:
    slow: {topology.link.rate: 8Gbps}
    $fast$ <b>: {topology.link.rate: 80Gbps}
  topology.link.delay: [1us, 2us]
repeats: 2
values:
  fct: {is: workloads.job.fct_ps.max / 1e6}
  share: {is: "workloads[0].fct_ps.max", relative_to: {rate: slow}}
  bytes: {is: sum(tables.flows.bytes) * (status == "complete")}
  seed: {is: seed}
plots:
  - {x: topology.link.delay, y: fct, by: rate}
  - {x: fct, y: share, by: [rate, topology.link.delay]}
  - {chart: rate, where: {rate: slow, topology.link.delay: 1us}}
small:
  vary: {topology.link.delay: [1us]}
  expect:
    - {value: fct, of: {rate: slow}, above: {rate: $fast$ <b>}, times: 5}
"""


@pytest.mark.parametrize("path", STUDIES, ids=lambda path: path.stem)
def test_small_form_shows_its_effect(netweave, path):
    netweave("study", path, "--small", "-o", "figure.svg")
    assert ET.parse(netweave.folder / "figure.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize("path", STUDIES, ids=lambda path: path.stem)
def test_manual_has_the_figure(path):
    assert f"(figures/{path.stem}.svg)" in (ROOT / "docs/studies.md").read_text()
    figure = ET.parse(ROOT / f"docs/figures/{path.stem}.svg").getroot()
    drawn = {"".join(text.itertext()) for text in figure.iterfind(".//{*}text")}
    study = yaml.safe_load(path.read_text())
    panels = [group for group in figure.iter() if group.get("id", "").startswith("axes_")]
    assert len(panels) == len(study["plots"])
    for plot in study["plots"]:
        words = {plot[key] for key in ("title", "x_label", "y_label") if key in plot}
        if "y" in plot and "y_label" not in plot:
            value = plot["y"][0] if isinstance(plot["y"], list) else plot["y"]
            words.add(study["values"][value].get("label", value))
        assert words <= drawn


@pytest.fixture
def write(netweave):
    (netweave.folder / "own").mkdir()
    (netweave.folder / "own/flows.csv").write_text("src,dst,size\n0,1,100KB\n")

    def write(old="", new="", encoding="utf-8", newline="\n"):
        path = netweave.folder / "own/study.yaml"
        path.write_text(LONE_FLOW.replace(old, new), encoding, newline=newline)
        return path

    return write


def test_values_equal_the_closed_form(netweave, write):
    netweave("study", write(encoding="utf-8-sig", newline="\r\n"), "--keep", "kept", "-o", "a.svg")
    rows = pd.read_csv(netweave.folder / "kept/values.csv")
    # 100 packets, one more at the switch, an ACK on two links, and four delays.
    sending = rows["rate"].map({"slow": 101.2, "$fast$ <b>": 10.12})
    flight = rows["topology.link.delay"].map({"1us": 4, "2us": 8})
    assert list(rows["fct"]) == pytest.approx(list(sending + flight))
    assert list(rows["share"]) == pytest.approx(list((sending + flight) / (101.2 + flight)))
    assert set(rows["bytes"]) == {100_000}
    assert list(rows["seed"]) == [1, 2] * 4
    assert "$fast$ <b>" in ET.parse(netweave.folder / "a.svg").getroot().itertext()


def test_missed_expectation_names_its_line(netweave, write):
    message = netweave("study", write("times: 5", "times: 10"), "--small", code=4).stderr
    assert "study.yaml:23: small.expect.0: fct is 105.2, not above 141.2" in message


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("repeats: 2", "repeat: 2", r":10: repeat: .*repeats"),
        ("y: fct, by: rate", "y: fct", r":17: plots.0: would mix the cases of 'rate'"),
        ("job.fct_ps", "job.fcts_ps", r":12: values.fct.is: .*'fcts_ps'.*fct_ps"),
        ("is: seed", "is: __import__('os')", r":15: .*'__import__' is no function"),
        ("80Gbps", "80", r":8: topology.link.rate: .*\n  at the point \$rate=\$fast"),
        ("repeats: 2", "statuses: [deadlock]", r"ended as complete"),
    ],
)
def test_fault_is_named(netweave, write, old, new, message):
    assert re.search(message, netweave.refuses("study", write(old, new), "-o", "a.svg"))
