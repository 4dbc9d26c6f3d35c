"""A sweep's worker processes get what the sweep read, and end when it does."""

import contextlib
import os
import shutil
import signal
import time
from pathlib import Path

import pytest
import yaml

import netweave as nw

SIZE = "workloads.0.flows.0.size"


def workers_of(process):
    return [
        int(word)
        for word in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    ]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@contextlib.contextmanager
def busy_sweep(netweave, scenario, **options):
    """A sweep and its worker, in a first run that would take hours. The second is of 2 KB."""
    scenario["sweep"] = {"grid": {SIZE: ["50TB", "2KB"]}}
    words = ["sweep", netweave.write(scenario), "-o", "out", "-j1"]
    with netweave.start(*words, **options) as process:
        try:
            wait_for(lambda: any(netweave.folder.glob("out/.work/*/*.tmp")))
            yield process, *workers_of(process)
        finally:
            process.kill()


def second_run_in_a_new_worker(netweave, scenario, meanwhile):
    with busy_sweep(netweave, scenario) as (process, worker):
        meanwhile()
        os.kill(worker, signal.SIGKILL)
        process.communicate()
    return nw.Sweep(netweave.folder / "out").summary.iloc[1]


def delivered_bytes(folder):
    return [run.flows.delivered_bytes.sum() for run in nw.Sweep(folder / "out").results()]


@pytest.mark.parametrize("change", ["edit", "remove", "relink"])
def test_a_new_worker_has_the_scenario_as_the_sweep_read_it(netweave, tiny, tmp_path, change):
    base, link, other = (tmp_path / f"{name}.yaml" for name in ("base", "link", "other"))
    base.write_text(yaml.safe_dump(tiny))
    other.write_text("not: a scenario")
    link.symlink_to(base)

    def meanwhile():
        for path in (tmp_path / "scenario.yaml", link if change == "relink" else base):
            path.unlink()
            if change == "edit":
                shutil.copy(other, path)
            elif change == "relink":
                path.symlink_to(other)

    row = second_run_in_a_new_worker(netweave, {"extends": "link.yaml"}, meanwhile)
    assert (row["status"], row["flows.delivered_bytes"]) == ("complete", 2000)


def test_a_new_worker_refuses_an_input_that_has_changed(netweave, tiny, tmp_path):
    flows = tmp_path / "flows.csv"
    flows.write_text("src,dst,size\n1,0,1KB\n")
    tiny["workloads"].append({"kind": "flows", "path": "flows.csv"})
    edit = "src,dst,size\n1,0,10KB\n"
    row = second_run_in_a_new_worker(netweave, tiny, lambda: flows.write_text(edit))
    assert row["status"] == "error"
    assert "an input has changed" in row["diagnosis"]


def test_workers_get_what_came_through_pipes(netweave, tiny, tmp_path):
    reader, writer = os.pipe()
    os.write(writer, b"src,dst,size\n0,1,3KB\n")
    os.close(writer)
    tiny["workloads"].append({"kind": "flows", "format": "csv", "path": f"/dev/fd/{reader}"})
    tiny["sweep"] = {"grid": {SIZE: ["1KB", "2KB"]}}
    # The comment makes the scenario longer than a socket's buffer.
    text = "# " + "x" * 1_000_000 + "\n" + yaml.safe_dump(tiny)
    netweave("sweep", "-", "-o", "out", "-j2", input=text, pass_fds=[reader])
    os.close(reader)
    assert delivered_bytes(tmp_path) == [4000, 5000]


def test_a_points_path_is_relative_to_its_file_in_a_folder_of_any_name(netweave, tiny, tmp_path):
    folder = tmp_path / os.fsdecode(b'caf\xe9 "1"')
    folder.mkdir()
    for size in (1, 2):
        (folder / f"{size}.csv").write_text(f"src,dst,size\n0,1,{size}KB\n")
    tiny["workloads"] = [{"kind": "flows"}]
    tiny["sweep"] = {"grid": {"workloads.0.path": ["1.csv", "2.csv"]}}
    (folder / "scenario.yaml").write_text(yaml.safe_dump(tiny))
    netweave("sweep", folder / "scenario.yaml", "-o", "out")
    assert list(nw.Sweep(tmp_path / "out").summary["flows.delivered_bytes"]) == [1000, 2000]


def test_a_worker_dies_with_its_sweep(netweave, tiny):
    with busy_sweep(netweave, tiny) as (process, worker):
        process.kill()
        wait_for(lambda: not is_alive(worker))


def test_a_signal_to_the_whole_group_fails_no_run(netweave, tiny, tmp_path):
    with busy_sweep(netweave, tiny, start_new_session=True) as (process, worker):
        os.killpg(process.pid, signal.SIGINT)
        assert "error" not in process.communicate()[1]
    assert process.returncode == 128 + signal.SIGINT
    assert not is_alive(worker)
    assert list(nw.Sweep(tmp_path / "out").summary["status"]) == ["pending"] * 2


@pytest.mark.parametrize(
    ("script", "message"),
    [(None, "has gone"), ("#!/bin/sh\nexit 7\n", "did not start: exit code 7")],
)
def test_a_program_that_can_no_longer_start_is_named_as_the_cause(netweave, tiny, script, message):
    library = netweave.path.parent
    netweave.path = Path(shutil.copy(netweave.path, netweave.folder / "program"))
    environment = os.environ | {"LD_LIBRARY_PATH": f"{library}:{library.parent}/lib"}
    with busy_sweep(netweave, tiny, env=environment) as (process, worker):
        netweave.path.unlink()
        if script:
            netweave.path.write_text(script)
            netweave.path.chmod(0o755)
        os.kill(worker, signal.SIGKILL)
        assert message in process.communicate()[1]


def test_a_worker_that_no_sweep_started_is_refused(netweave):
    assert "only a sweep" in netweave.refuses("internal", "sweep-worker", 99)
