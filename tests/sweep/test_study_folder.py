"""A study is a sweep, so it resumes and runs wherever a sweep does."""

import os
import signal
import subprocess
import time

import pandas as pd
import pytest
from distributed import LocalCluster

import netweave as nw

STUDY = """\
scenario:
  topology: {kind: star, hosts: 2}
  workloads: [{kind: flows, flows: [{src: 0, dst: 1, size: 1KB}]}]
vary:
  workloads.0.flows.0.size: [1KB, 2KB]
  rate (Gb/s): {-1: {topology.link.rate: 1Gbps}, =2: {topology.link.rate: 2Gbps}}
repeats: 2
values:
  bytes: {is: flows.delivered_bytes + seed}
plots:
  - {x: workloads.0.flows.0.size, y: bytes, by: rate (Gb/s)}
"""
BYTES = [1001, 1002] * 2 + [2001, 2002] * 2
KEPT = ("study", "scenario.yaml", "--keep", "out")


@pytest.fixture(autouse=True)
def study(netweave):
    netweave.write(STUDY)


def values(netweave):
    return pd.read_csv(netweave.folder / "out/values.csv")


def results(netweave):
    return {path.name: path.stat().st_mtime_ns for path in netweave.folder.glob("out/runs/*.h5")}


def test_the_folder_is_a_sweeps(netweave):
    netweave(*KEPT)
    rows = values(netweave)
    assert list(rows) == ["workloads.0.flows.0.size", "rate (Gb/s)", "repeat", "result", "bytes"]
    assert list(rows["bytes"]) == BYTES
    assert list(rows["rate (Gb/s)"].unique()) == ["-1", "'=2"]
    assert [nw.Result(path).seed for path in rows["result"]] == [1, 2] * 4
    sweep = nw.Sweep(netweave.folder / "out")
    assert sweep.parameters == ["workloads.0.flows.0.size", "$rate (Gb_s)"]
    assert list(sweep.summary["flows.delivered_bytes"] + sweep.summary["seed"]) == BYTES


def test_an_edit_runs_only_the_new_cases(netweave):
    netweave(*KEPT)
    before = results(netweave)
    netweave.write(STUDY.replace("[1KB, 2KB]", "[3KB, 1KB]").replace(" + seed", ""))
    netweave(*KEPT)
    assert results(netweave).items() > before.items()
    assert len(results(netweave)) == 12
    assert list(values(netweave)["bytes"]) == [3000] * 4 + [1000] * 4


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_study_resumes(netweave, number):
    netweave.write(STUDY.replace("2KB", "1TB"))
    with netweave.start(*KEPT, "-j1") as process:
        while len(results(netweave)) < 2:
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(number)
        assert process.communicate(timeout=60)[0] == ""
    assert process.returncode == (128 + number if number == signal.SIGINT else -number)
    before = results(netweave)
    netweave.write(STUDY)
    netweave(*KEPT)
    assert results(netweave).items() > before.items()
    assert list(values(netweave)["bytes"]) == BYTES


def test_the_last_shard_gives_the_values_and_the_figure(netweave):
    assert "4 runs: 4 complete" in netweave(*KEPT, "--shard=1/2", "-o", "a.svg").stdout
    assert "4 complete, 4 pending" in netweave(*KEPT, "--collect").stdout
    assert not [*netweave.folder.glob("out/values.csv"), *netweave.folder.glob("a.svg")]
    netweave(*KEPT, "--shard=2/2", "-o", "a.svg")
    assert list(values(netweave)["bytes"]) == BYTES
    assert "<svg" in (netweave.folder / "a.svg").read_text()


def test_a_slurm_script_runs_the_small_form(netweave):
    netweave.write(STUDY + "small: {repeats: 3, expect: {value: bytes, equals: 1502}}")
    assert "sbatch" in netweave(*KEPT, "--small", "--slurm=2").stdout
    assert not results(netweave)
    (script,) = netweave.folder.glob("out/slurm/*.sbatch")
    for task in "01":
        subprocess.run(["sh", script], env={"SLURM_ARRAY_TASK_ID": task}, check=True)
    assert list(values(netweave)["repeat"]) == [0, 1, 2] * 4


def test_dask_workers_do_the_runs(netweave):
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as cluster:
        done = netweave(*KEPT, "--scheduler", cluster.scheduler_address)
    assert "8 tasks are with the scheduler" in done.stderr
    assert "task failed" not in done.stderr
    assert list(values(netweave)["bytes"]) == BYTES


def test_a_run_beyond_its_limit_leaves_work(netweave):
    netweave.write(STUDY.replace("[1KB, 2KB]", "[1TB]"))
    assert "timeout" in netweave(*KEPT, "--timeout=50ms", code=3).stderr
    assert not (netweave.folder / "out/values.csv").exists()


def test_a_wrong_table_ends_the_study_before_its_long_runs(netweave):
    text = STUDY.replace("2KB", "1TB").replace("flows.delivered_bytes", "sum(tables.flows.byte)")
    assert "'byte' is not known" in netweave.refuses("study", netweave.write(text), timeout=60)


def test_without_a_folder_nothing_stays(netweave):
    (netweave.folder / "tmp").mkdir()
    netweave("study", "scenario.yaml", env=os.environ | {"TMPDIR": str(netweave.folder / "tmp")})
    assert {path.name for path in netweave.folder.rglob("*")} == {"tmp", "scenario.yaml"}
    assert "--keep DIR" in netweave.refuses("study", "scenario.yaml", "--shard=0/2")


def test_a_folder_that_release_0_1_kept_loses_nothing(netweave):
    (netweave.folder / "out").mkdir()
    for name in ("0-0.h5", "values.csv"):
        (netweave.folder / "out" / name).write_text("earlier")
    netweave(*KEPT)
    for name in ("0-0.h5", "values.edited.csv"):
        assert (netweave.folder / "out" / name).read_text() == "earlier"
