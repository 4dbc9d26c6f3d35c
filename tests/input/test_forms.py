"""Every reader on every form that people save: the clean file's result, or the cause."""

import gzip
import json
import re
from pathlib import Path

import pytest

CORPUS = Path(__file__).parent.parent / "fuzz/corpus"
STAR = {"kind": "star", "hosts": 8}


def scenario_of(netweave, workload, topology=STAR):
    return netweave.write({"topology": topology, "workloads": [workload]})


def reads(kind, key="path", topology=STAR, **keys):
    return lambda netweave, path: [
        "run",
        scenario_of(netweave, {"kind": kind, key: str(path), **keys}, topology),
        "--json",
    ]


def fabric(form):
    flows = {"kind": "flows", "flows": [{"src": 0, "dst": 1, "size": "20KB"}]}
    return lambda netweave, path: [
        "run",
        scenario_of(netweave, flows, {"kind": "file", "format": form, "path": str(path)}),
        "--json",
    ]


def msccl(netweave, path):
    job = {"kind": "collective", "op": "all_reduce", "size": "64KiB"}
    job["algorithm"] = {"kind": "msccl", "path": str(path)}
    return ["run", scenario_of(netweave, job, STAR | {"hosts": 2}), "--json"]


def nccl_log(netweave, path):
    scenario = netweave.write({"topology": STAR | {"hosts": 4}})
    return ["nccl-tests", "all_reduce", scenario, "--compare", path, "--json"]


def hpcc_config(netweave, path):
    (netweave.folder / "topology.txt").write_text((CORPUS / "topology_hpcc/fabric.txt").read_text())
    (netweave.folder / "flow.txt").write_text("1\n0 2 3 100 20000 2.0\n")
    netweave("import", "hpcc", path, "-o", "imported.yaml")
    return ["run", "imported.yaml", "--json"]


# A clean file, and the command that reads one like it.
READERS = {
    "scenario/scenario.yaml": lambda _, path: ["run", path, "--json"],
    "flows_csv/flows.csv": reads("flows"),
    "flows_hpcc/flows.txt": reads("flows", format="hpcc"),
    "flows_htsim/flows.cm": reads("flows"),
    "cdf/sizes.txt": reads("poisson", "sizes", load=0.3, duration="10us"),
    "aicb/trace.txt": reads("trace"),
    "goal/trace.goal": reads("trace", format="goal"),
    "chakra_groups/groups.json": reads(
        "trace", "groups", format="chakra", path=str(CORPUS / "chakra/capture.et")
    ),
    "msccl/halves.xml": msccl,
    "topology_hpcc/fabric.txt": fabric("hpcc"),
    "topology_simai/fabric.txt": fabric("simai"),
    "topology_htsim/clos.topo": fabric("htsim"),
    "topology_graphml/fabric.graphml": fabric("graphml"),
    "nccl_log/test.log": nccl_log,
    "nccl_log/times.csv": nccl_log,
    "hpcc_config/config.txt": hpcc_config,
}
UNITS = re.compile(r"(?<=\d)(Gbps|Mb/s|KB|us|ms)\b")


def other_case(text):
    """Of units, keeping each b or B, and of a CSV's header."""
    text = UNITS.sub(lambda unit: re.sub("[^bB]", lambda c: c[0].swapcase(), unit[0]), text)
    return re.sub(r"\A\w+,.*", lambda header: header[0].upper(), text)


def separated_by(separator):
    return lambda text: text.replace("," if re.match(r"\w+,", text) else " ", separator)


FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "tabs": separated_by("\t"),
    "blank lines": lambda text: text.replace("\n", "\n\n") + " \n\n",
    "trailing blanks": lambda text: text.replace("\n", " \t\n").rstrip("\n"),
    "letter case": other_case,
    "semicolons": separated_by(";"),
    "title": lambda text: "Données of our run 7\n\n" + text,
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
}
# Where a format has no such form. All others must give the clean file's result.
CAUSES = {
    ("scenario", "tabs"): "indent with spaces, not tabs",
    ("scenario", "semicolons"): "not valid YAML|a scenario is a map",
    ("scenario", "title"): "not valid YAML",
    ("flows_hpcc", "semicolons"): ":2: .*'0;1;3;100;2000;0.000001' is not a whole number",
    ("flows_htsim", "semicolons"): ":4: .*;",
    ("aicb", "semicolons"): ":1: the policy '.*;.*' is not supported",
    ("goal", "semicolons"): ":1: expected 'num_ranks N', and found 'num_ranks;2'",
    ("chakra_groups", "semicolons"): "is not JSON.*line 1",
    ("chakra_groups", "title"): "is not JSON.*line 1",
    ("msccl", "semicolons"): ":1: this is not well-formed XML",
    ("topology_hpcc", "semicolons"): ":1: '5;2;4' is not a whole number",
    ("topology_simai", "semicolons"): ":1: '7;2;2;1;8;H100' is not a whole number",
    ("topology_htsim", "semicolons"): ":2: expected a key and one number",
    ("topology_graphml", "semicolons"): ":2: this is not well-formed XML",
    ("test.log", "semicolons"): "has no rows of nccl-tests",
    ("hpcc_config", "semicolons"): "TOPOLOGY_FILE: is missing",
}


def result(netweave, sample, path):
    summary = json.loads(netweave(*READERS[sample](netweave, path)).stdout)
    return summary["digest"] if "digest" in summary else summary["rows"]


def saved(netweave, sample, content):
    path = netweave.folder / "Mes données" / f"été 1 {Path(sample).name}"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def refusal(netweave, sample, path):
    words = (
        ["import", "hpcc", path]
        if READERS[sample] is hpcc_config
        else READERS[sample](netweave, path)
    )
    message = netweave.refuses(*words)
    assert path.name in message
    return message


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("sample", READERS)
def test_a_form_gives_the_clean_result_or_its_cause(netweave, sample, form):
    path = saved(netweave, sample, FORMS[form]((CORPUS / sample).read_text()))
    causes = [CAUSES[part, form] for part in sample.split("/") if (part, form) in CAUSES]
    if form in ("utf-16", "gzip"):
        assert "is not UTF-8 text" in refusal(netweave, sample, path)
    elif causes:
        assert re.search(causes[0], refusal(netweave, sample, path))
    else:
        assert result(netweave, sample, path) == result(netweave, sample, CORPUS / sample)


@pytest.mark.parametrize(
    ("sample", "old", "new", "cause"),
    [
        ("scenario/scenario.yaml", "20KB", "1Gb", "bits or bytes"),
        ("scenario/scenario.yaml", "100Gbps", "100GBPS", "bits or bytes"),
        ("flows_csv/flows.csv", "64KB", "64kb", "bits or bytes"),
        ("flows_csv/flows.csv", "size", "Size (Gb)", "bits or bytes"),
        ("flows_hpcc/flows.txt", "64000", "64Kb", "bits or bytes"),
        ("flows_htsim/flows.cm", "4000", "4Kb", "bits or bytes"),
        ("cdf/sizes.txt", "50000", "1Gb", "bits or bytes"),
        ("aicb/trace.txt", "8192", "8Kb", "bits or bytes"),
        ("goal/trace.goal", "4000b", "4Kb", "bits or bytes"),
        ("topology_hpcc/fabric.txt", "Gbps", "GBPS", "bits or bytes"),
        ("topology_graphml/fabric.graphml", "Gbps", "GB/S", "bits or bytes"),
        ("hpcc_config/config.txt", "Mb/s", "MB/S", "bits or bytes"),
        ("scenario/scenario.yaml", "extends: ", "extends:\u00a0", "no-break space"),
        ("flows_csv/flows.csv", "64KB", "64\u00a0KB", "no-break space"),
        ("goal/trace.goal", "calc 100", "calc\u00a0100", "no-break space"),
        ("scenario/scenario.yaml", "extends", ", extends", ":1: not valid YAML: a stray ','"),
    ],
)
def test_what_is_ambiguous_or_invisible_is_named(netweave, sample, old, new, cause):
    path = saved(netweave, sample, (CORPUS / sample).read_text().replace(old, new))
    assert cause in refusal(netweave, sample, path)


def test_a_heading_in_another_encoding_is_only_warned_of(netweave):
    sample = "flows_csv/flows.csv"
    text = (CORPUS / sample).read_text().replace("start", "start,durée")
    words = READERS[sample](netweave, saved(netweave, sample, text.encode("cp1252")))
    summary = json.loads(netweave(*words, "-o", "out.h5", errors="replace").stdout)
    assert summary["digest"] == result(netweave, sample, CORPUS / sample)
