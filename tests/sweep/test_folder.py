"""Running, resuming and publishing a sweep."""

import csv
import glob
import hashlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import pandas as pd
import pytest
import xarray as xr
import yaml

import netweave as nw


def sweep(netweave, scenario, *words, out="out", **options):
    done = netweave("sweep", netweave.write(scenario), "-o", out, "--json", *words, **options)
    return json.loads(done.stdout)


def rows(folder):
    with (folder / "summary.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def stamps(folder):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.glob("runs/*")}


def is_writing(folder):
    # Path.glob fails on a folder that is removed as it looks.
    return glob.glob(".work/*/*.tmp", root_dir=folder)  # noqa: PTH207


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_a_row_is_what_run_gives(netweave, incast, tmp_path):
    incast["workloads"][0]["size"] = "200KB"
    incast["sweep"] = {"grid": {"switch.ecn.kmin": ["10KB", "20KB"]}, "repeats": 2}
    sweep(netweave, incast)
    last = rows(tmp_path / "out")[-1]
    alone = netweave.run(incast, "--set", "switch.ecn.kmin=20KB", "--seed", 2)
    assert (last["switch.ecn.kmin"], last["repeat"], last["seed"]) == ("20KB", "1", "2")
    assert (last["status"], last["digest"]) == ("complete", alone["digest"])
    assert int(last["workloads.0.fct_ps.p99"]) == alone["fct_ps"]["p99"]
    assert float(last["cost.total"]) == alone["cost"]["total"]
    assert float(last["wall_s"]) > 0
    assert last["step_ps.max"] == ""

    opened = nw.open(tmp_path / "out")
    assert list(opened.magnitudes["switch.ecn.kmin"]) == [10e3, 10e3, 20e3, 20e3]
    assert nw.run(opened.result(last["id"]).scenario).digest == last["digest"]
    means = opened.mean("fct_ps.p99")
    assert list(means.n) == [2, 2]
    assert means["mean"][1] == opened.summary["fct_ps.p99"][2:].mean()
    netweave("export", "out", "--table", "flows", "-o", "flows.parquet")
    flows = pd.read_parquet(tmp_path / "flows.parquet")
    assert flows.groupby("switch.ecn.kmin").bytes.sum().to_dict() == {"10KB": 3.2e6, "20KB": 3.2e6}


def test_a_repeat_has_the_same_traffic_under_every_variant(incast, tmp_path):
    incast["workloads"] = [{"kind": "poisson", "load": 0.3, "sizes": "20KB", "duration": "20us"}]
    grid = {"transport.cc": ["dcqcn", "hpcc"], "switch.routing": ["ecmp", "adaptive"]}
    flows = nw.sweep(incast | {"sweep": {"grid": grid, "repeats": 2}}, tmp_path).table("flows")
    traffic = {
        (repeat, run[["src", "dst", "bytes", "start_ps"]].to_numpy().tobytes())
        for (repeat, _), run in flows.groupby(["repeat", "id"])
    }
    assert flows.id.nunique() == 8
    assert len(traffic) == len({each for _, each in traffic}) == 2


def test_only_what_is_missing_is_run(netweave, tiny, tmp_path):
    tiny["sweep"] = {"grid": {"topology.hosts": [2, 3]}}
    assert sweep(netweave, tiny)["ran"] == 2
    before = stamps(tmp_path / "out")
    tiny["sweep"] = {"grid": {"topology.hosts": [4, 3, 2]}, "repeats": 2}
    assert sweep(netweave, tiny)["ran"] == 4
    assert stamps(tmp_path / "out").items() > before.items()

    cut, deleted = before
    whole = cut.read_bytes()
    cut.write_bytes(whole[:1000])
    deleted.unlink()
    assert sweep(netweave, tiny)["ran"] == 2
    assert cut.read_bytes() == whole
    assert len(rows(tmp_path / "out")) == 6


def test_an_edited_sweep_does_not_mix_with_its_earlier_runs(netweave, tiny, tmp_path):
    tiny["sweep"] = {"grid": {"topology.hosts": [2]}}
    sweep(netweave, tiny)
    done = netweave("sweep", netweave.write(tiny | {"switch": {"latency": "1us"}}), "-o", "out")
    assert "1 earlier runs leave" in done.stderr
    assert (len(rows(tmp_path / "out")), len(stamps(tmp_path / "out"))) == (1, 2)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_second_call_finishes_a_killed_sweep(netweave, tiny, tmp_path, number):
    tiny["sweep"] = {"grid": {"workloads.0.flows.0.size": ["1KB", "2KB", "20GB", "3KB"]}}
    out = tmp_path / "out"
    with netweave.start("sweep", netweave.write(tiny), "-o", out, "-j1") as process:
        wait_for(lambda: len(stamps(out)) == 2 and is_writing(out))
        process.send_signal(number)
        process.communicate()
    before = stamps(out)
    assert len(before) == 2
    if number == signal.SIGTERM:
        assert process.returncode == 128 + number
        assert [row["status"] for row in rows(out)] == ["complete"] * 2 + ["pending"] * 2

    assert sweep(netweave, tiny)["ran"] == 2
    assert stamps(out).items() > before.items()
    assert [run.flows.delivered_bytes.item() for run in nw.Sweep(out).results()] == [
        1e3,
        2e3,
        2e10,
        3e3,
    ]
    assert not list(out.rglob("*.tmp"))


def test_a_point_that_goes_wrong_is_a_row(netweave, tiny, tmp_path):
    loss = [{"kind": "loss", "link": "all", "probability": 1}]
    tiny["sweep"] = {"cases": [{"faults": loss}, {"workloads.0.flows.0.size": "50TB"}, {}]}
    sweep(netweave, tiny, "--timeout", "5s", code=3)
    table = rows(tmp_path / "out")
    assert [row["status"] for row in table] == ["failed", "timeout", "complete"]
    assert [bool(row["diagnosis"]) for row in table] == [True, True, False]
    assert len(stamps(tmp_path / "out")) == 2
    assert list(nw.Sweep(tmp_path / "out").mean("sim_time_ps").missing) == [1, 1, 0]
    assert sweep(netweave, tiny, "--timeout", "5s", code=3)["ran"] == 0
    assert sweep(netweave, tiny, "--timeout", "6s", "--dry-run")["runs"][1]["to_do"]


def test_a_crashed_run_is_a_row_and_is_tried_again(netweave, tiny, tmp_path):
    tiny["sweep"] = {"grid": {"workloads.0.flows.0.size": ["500GB", "1KB"]}}
    with netweave.start("sweep", netweave.write(tiny), "-o", "out", "-j1") as process:
        wait_for(lambda: is_writing(tmp_path / "out"))
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
        os.kill(int(children), signal.SIGKILL)
        assert "its process ended" in process.communicate()[1]
    assert [row["status"] for row in rows(tmp_path / "out")] == ["error", "complete"]
    assert [run["to_do"] for run in sweep(netweave, tiny, "--dry-run")["runs"]] == [True, False]


def test_memory_limit_and_expectations(netweave, tiny):
    tiny |= {"sweep": {"repeats": 1}, "expect": {"flows.finished": 2}}
    assert sweep(netweave, tiny, "--memory-limit=1MB", code=3)["statuses"] == {"out_of_memory": 1}
    assert sweep(netweave, tiny, "--memory-limit=1GB", code=4)["statuses"] == {"complete": 1}


def test_two_sweeps_share_a_folder(netweave, tiny, tmp_path):
    for name, hosts in {"a": range(2, 10), "b": range(4, 12)}.items():
        tiny["sweep"] = {"grid": {"topology.hosts": list(hosts)}}
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(tiny))
    both = [netweave.start("sweep", f"{name}.yaml", "-o", "out", "--json") for name in "aba"]
    outcomes = [json.loads(process.communicate()[0]) for process in both]
    assert [outcome["statuses"] for outcome in outcomes] == [{"complete": 8}] * 3
    assert sum(outcome["ran"] for outcome in outcomes) == 10
    table = rows(tmp_path / "out")
    assert [(row["sweep"], int(row["topology.hosts"]), row["status"]) for row in table] == [
        *(("a", hosts, "complete") for hosts in range(2, 10)),
        *(("b", hosts, "complete") for hosts in range(4, 12)),
    ]


def test_a_shared_run_keeps_each_sweeps_values(netweave, tiny, tmp_path):
    for name, values, factor in (("c", [1, 2], 4), ("e", [2, 4], 2)):
        study = {"grid": {"$n": values}, "derive": {"topology.hosts": f"$n * {factor}"}}
        path = tmp_path / f"{name}.yaml"
        path.write_text(yaml.safe_dump(tiny | {"sweep": study}))
        sweep(netweave, path)
    found = [(row["sweep"], row["$n"], row["topology.hosts"]) for row in rows(tmp_path / "out")]
    assert found == [("c", "1", "4"), ("c", "2", "8"), ("e", "2", "4"), ("e", "4", "8")]
    opened = nw.Sweep(tmp_path / "out")
    assert list(opened.mean("fct_ps.max", by=["topology.hosts"])["n"]) == [1, 1]
    assert list(opened.table("flows")["sweep"]) == list("ccee")


def test_a_moved_folder_neither_repeats_nor_pools_rows(netweave, tiny, tmp_path):
    tiny["sweep"] = {"grid": {"topology.hosts": [2, 3]}}
    sweep(netweave, tiny)
    folder = tmp_path / "out"

    def move_and_sweep(name):
        nonlocal folder
        (folder.parent / name).mkdir()
        folder = folder.rename(folder.parent / name / "out")
        sweep(netweave, tiny, out=folder)
        return [(row["sweep"], row["topology.hosts"]) for row in rows(folder)]

    assert move_and_sweep("same") == [("scenario", hosts) for hosts in "23"]
    tiny["sweep"]["grid"]["topology.hosts"].append(4)
    assert move_and_sweep("more") == [("scenario", hosts) for hosts in "234"]
    tiny["topology"]["link"] = {"rate": "10Gbps"}
    assert len(set(move_and_sweep("edited"))) == 6
    assert list(nw.Sweep(folder).mean("fct_ps.max")["n"]) == [1] * 6


def test_collect_keeps_the_stored_plan(netweave, tiny, tmp_path):
    def after(hosts, *words):
        sweep(netweave, tiny | {"sweep": {"grid": {"topology.hosts": hosts}}}, *words)
        return [(int(row["topology.hosts"]), row["status"]) for row in rows(tmp_path / "out")]

    assert after([2], "--collect") == [(2, "pending")]
    assert after([2]) == [(2, "complete")]
    assert after([3], "--collect") == [(2, "complete")]
    assert after([3], "--no-collect") == [(2, "complete")]
    assert after([3], "--collect") == [(3, "complete")]
    assert after([2], "--plan") == [(2, "complete")]


def test_python_warns_when_a_dict_replaces_another(tiny, tmp_path):
    nw.sweep(tiny | {"sweep": {"grid": {"topology.hosts": [2]}}}, tmp_path / "out")
    other = tiny | {"sweep": {"grid": {"topology.hosts": [3]}}}
    with pytest.warns(UserWarning, match="^the sweep has changed, so 1 earlier") as caught:
        assert len(nw.sweep(other, tmp_path / "out")) == 1
    assert [warning.filename for warning in caught] == [__file__]
    assert len(nw.sweep(other | {"name": "other"}, tmp_path / "out")) == 2


def test_the_folder_can_be_published(netweave, tiny, tmp_path):
    names = ["=1+1", "@a,b", 'say "µ"\nnow', "-2+3", "+x"]
    (tmp_path / "my flows.csv").write_text("src,dst,size,start\n0,1,1000,0\n")
    tiny["workloads"] = [{"kind": "flows", "path": "my flows.csv"}]
    tiny["sweep"] = {"grid": {"name": names, "$n": [0.5]}}
    sweep(netweave, tiny, "--set", "workloads.0.name=it's $HOME")
    out = tmp_path / "out"
    assert [row["name"] for row in rows(out)] == ["'=1+1", "'@a,b", names[2], "'-2+3", "'+x"]

    manifest = json.loads((out / "manifest.json").read_text())
    files = {file["path"]: file["sha256"] for file in manifest["files"]}
    files |= manifest["sweeps"][0]["inputs"]
    assert len(files) == 5 + 2 + 1
    for path, digest in files.items():
        assert hashlib.sha256((out / path).read_bytes()).hexdigest() == digest
    assert [column["name"] for column in manifest["columns"]] == list(rows(out)[0])
    assert {"name": "fct_ps.p99", "units": "ps"}.items() < next(
        column for column in manifest["columns"] if column["name"] == "fct_ps.p99"
    ).items()

    for engine in ("h5netcdf", "netcdf4"):
        with xr.open_dataset(out / "summary.h5", group="runs", engine=engine) as summary:
            assert list(summary["name"].values) == names
            assert list(summary["$n"].values) == [0.5] * 5
    with h5py.File(out / "summary.h5") as summary:
        assert summary["runs/fct_ps.p99"].dtype == "int64"
    for path in (out / "summary.h5", next(out.glob("runs/*"))):
        assert b'DATASET "status"' in subprocess.check_output(["h5dump", path])

    shutil.move(out, tmp_path / "first")
    netweave(*shlex.split(manifest["sweeps"][0]["command"])[1:])
    again = json.loads((out / "manifest.json").read_text())
    assert again["files"][2:] == manifest["files"][2:]


def test_unusable_folders_and_options_are_refused(netweave, tiny, tmp_path):
    assert "there is no 'sweep'" in netweave.refuses("sweep", netweave.write(tiny), "-o", "out")
    path = netweave.write(tiny | {"sweep": {"repeats": 2}})
    (tmp_path / "summary.csv").write_text("mine")
    assert "would be lost" in netweave.refuses("sweep", path, "-o", ".")
    assert "not a folder" in netweave.refuses("sweep", path, "-o", "summary.csv/out")
    assert "-o DIR" in netweave.refuses("sweep", path)
    assert "no shard" in netweave.refuses("sweep", path, "-o", "out", "--shard", "3/2")
    assert "unit of time" in netweave.refuses("sweep", path, "-o", "out", "--timeout", "3")
