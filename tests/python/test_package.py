import gc
import json
import math
import os
import re
import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest

import netweave as nw
from netweave import cli


def test_a_dict_runs_as_its_file_does(netweave, incast):
    incast["topology"]["hosts"] = np.int64(9)
    result = nw.run(incast, set={"workloads.0.size": "100KB"}, seed=7, threads=1)
    incast["topology"]["hosts"] = 9
    printed = netweave.run(incast, "--set", "workloads.0.size=100KB", "--seed", 7)
    assert (result.status, result.seed, result.digest) == ("complete", 7, printed["digest"])
    assert nw.run(result.scenario).digest == result.digest
    assert list(result.flows.status) == ["finished"] * 8
    assert result.flows.finish_ps.dtype == np.int64
    assert result.flows.slowdown.max() == printed["slowdown"]["max"]
    assert list(result.telemetry.tx_bytes.sum("time_ps")) == list(result.links.tx_bytes)
    assert result.table("telemetry").tx_bytes.sum() == printed["links"]["tx_bytes"]
    assert result.nodes.name[0] == "host0"
    path = result.path
    del result
    gc.collect()
    assert not path.parent.exists()


def test_a_dicts_paths_start_at_the_working_directory(incast, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flows.csv").write_text("src,dst,size,start\n1,0,5000,0\n")
    nw.run(incast | {"workloads": [{"kind": "flows", "path": "flows.csv"}]}, "a.h5")
    assert list(nw.open("a.h5").flows.bytes) == [5000]


def test_bad_input_raises_the_programs_message(incast, tmp_path):
    with pytest.raises(nw.InputError, match="did you mean 'hosts'"):
        nw.run(incast, set={"topology.host": 3})
    with pytest.raises(nw.InputError, match="did you mean 'incast'"):
        nw.check("example:incats")
    (tmp_path / "a.h5").write_text("text")
    with pytest.raises(nw.InputError, match="is not a whole result"):
        nw.open(tmp_path / "a.h5")
    with pytest.raises(nw.InputError, match="is not a folder that 'netweave sweep"):
        nw.open(tmp_path)


def test_interval_is_students():
    table = pd.DataFrame({"cc": ["b", "b", "b", "b", "a"], "x": [1, 2, 3, math.nan, 5]})
    means = nw.mean_interval(table, "x", ["cc"])
    # With two degrees of freedom, t = (2p - 1) / sqrt(2p(1 - p)).
    half = 0.95 / math.sqrt(2 * 0.975 * 0.025) / math.sqrt(3)
    assert list(means.iloc[0]) == pytest.approx(["b", 2, 2 - half, 2 + half, 3, 1])
    assert list(means.iloc[1]) == pytest.approx(["a", 5, math.nan, math.nan, 1, 0], nan_ok=True)
    assert nw.mean_interval(table, "x")["mean"].item() == 11 / 4


def test_slowdown_by_size_counts_the_unfinished(incast):
    sizes = {1: 1000, 2: 1000, 3: 50_000_000}
    flows = [{"src": src, "dst": src + 4, "size": size} for src, size in sizes.items()]
    changes = {"transport.cc": "none", "stop.time": "50us"}
    result = nw.run(incast | {"workloads": [{"kind": "flows", "flows": flows}]}, set=changes)
    for table in (result.slowdown_by_size(), result.slowdown_by_size([1000])):
        assert list(table.loc[1000]) == [2, 0, 1, 1, 1, 1, 1]
        assert list(table.loc[50_000_000][:2]) == [1, 1]
        assert table.loc[50_000_000][2:].isna().all()
    assert result.slowdown_by_size(warmup_ps=1).empty


@pytest.mark.parametrize("older", [0, 1])
def test_runs_with_fewer_columns_share_a_parquet_file(netweave, older):
    scenario = {"topology": {"kind": "star", "hosts": 2}, "sweep": {"repeats": 2}}
    scenario["workloads"] = [{"kind": "incast", "size": "1KB"}]
    netweave("sweep", netweave.write(scenario), "-o", "data")
    run = pd.read_csv(netweave.folder / "data/summary.csv").id[older]
    with h5py.File(netweave.folder / f"data/runs/{run}.h5", "r+") as file:
        del file["links/scale_up"]  # which earlier versions did not write
    netweave("export", "data", "--table", "links", "-o", "links.parquet")
    links = pd.read_parquet(netweave.folder / "links.parquet")
    assert len(links) == 8
    assert list(links.scale_up.isna()) == list(links.id == run)


def test_the_program_hands_parquet_to_python(netweave, incast):
    netweave.run(incast, "--set", "workloads.0.size=10KB", "-o", "a.h5")
    (netweave.folder / "pandas.py").write_text("raise SystemExit('the working directory was read')")
    netweave("export", "a.h5", "-o", "a.parquet")
    assert list(pd.read_parquet(netweave.folder / "a.parquet").bytes) == [10_000] * 8
    assert "is an input" in netweave.refuses("export", "a.h5", "--format=parquet", "-o", "a.h5")


def test_a_missing_extra_says_what_to_install(netweave, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    python = tmp_path / "bare/bin/python"
    words = ("export", "a.h5", "-o", "a.parquet")
    message = netweave.refuses(*words, env=os.environ | {"NETWEAVE_PYTHON": str(python)})
    assert re.search(f"'parquet'.*{re.escape(str(python))} -m pip install .*pyarrow", message)
    assert "needs Python" in netweave.refuses(*words, env={"NETWEAVE_PYTHON": "absent"})


def test_extras_are_those_that_pip_installs(root):
    project = pytest.importorskip("tomllib").loads((root / "pyproject.toml").read_text())["project"]
    declared = project["optional-dependencies"] | {"": project["dependencies"]}
    del declared["all"]
    assert {
        extra: {re.split("[<>=]", line)[0] for line in lines} for extra, lines in declared.items()
    } == {extra: set(packages.values()) for extra, packages in cli.EXTRAS.items()}


def test_tune_passes_on_a_piped_scenario_whatever_its_comments_hold(netweave, tiny):
    search = {"space": {"topology.hosts": [2]}, "minimize": "fct_ps.max", "trials": 1, "holdout": 0}
    text = "# durée\n" + json.dumps(tiny | {"tune": search})
    strict = os.environ | {"PYTHONIOENCODING": "utf-8:strict"}
    done = netweave("tune", "-", "-o", "out", "--json", input=text, encoding="cp1252", env=strict)
    assert json.loads(done.stdout)["best"]["values"] == {"topology.hosts": "2"}


def test_a_manifest_without_its_sweeps_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format_version": 1, "parameters": []}')
    with pytest.raises(nw.InputError, match="is not a folder that"):
        nw.open(tmp_path)


def test_a_value_too_long_for_a_command_line_says_what_to_do(tiny):
    # Linux takes a word of 32 pages.
    with pytest.raises(nw.InputError, match="put long lists in a file"):
        nw.check(tiny, set={"name": "a" * 32 * os.sysconf("SC_PAGESIZE")})
