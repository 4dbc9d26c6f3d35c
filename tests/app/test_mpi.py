"""run --mpi under a real mpirun. ranks_test.cpp has many more scenarios, on threads."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from validation.mpi_runs import Launcher, differences

EARLIER = b"an earlier result"
MODULE = "libnetweave_mpi.so"


@pytest.fixture
def mpirun(netweave):
    """Gives the command for a run on so many ranks."""
    if not (shutil.which("mpirun") and netweave.path.with_name(MODULE).exists()):
        if os.environ.get("NETWEAVE_NEEDS_SHARED"):
            pytest.fail("MPI is missing; scripts/setup installs it")
        pytest.skip("MPI is missing")

    def command(ranks, *words):
        return [*Launcher().words(ranks), str(netweave.path), "run", *map(str, words), "--mpi"]

    return command


def run(netweave, command, code=0):
    done = subprocess.run(command, cwd=netweave.folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == code, done.stderr
    return done


def check_same_file(netweave, mpirun, ranks, scenario, *words):
    whole = netweave.run(scenario, "-o", "whole.h5", *words)
    command = mpirun(ranks, netweave.write(scenario), "-o", "split.h5", "--json", *words)
    assert json.loads(run(netweave, command).stdout)["digest"] == whole["digest"]
    assert differences(netweave.folder / "whole.h5", netweave.folder / "split.h5") == []


@pytest.mark.parametrize("ranks", [1, 2, 3, 8])
def test_ranks_write_the_file_of_one_process(netweave, mpirun, ranks):
    job = {"kind": "collective", "op": "all_reduce", "size": "200KB", "message_rows": True}
    scenario = {"extends": "roce-100g", "topology": {"kind": "fat_tree", "k": 4}}
    scenario |= {"transport": {"cc": "hpcc"}, "probes": {}, "packet_trace": {}, "learning": {}}
    scenario |= {"distributions": {}, "workloads": [job, {"kind": "permutation", "size": "50KB"}]}
    change = {"at": "10us", "set": {"ecn": {"kmin": "5KB", "kmax": "50KB"}}}
    scenario["switch"] = {"overrides": [change]}
    check_same_file(netweave, mpirun, ranks, scenario, "--threads=2")


@pytest.mark.usefixtures("mpirun")
def test_a_random_scenario_has_one_digest(netweave, root):
    script = [sys.executable, root / "scripts/validate_mpi.py", "--netweave", netweave.path]
    assert run(netweave, [*script, "--count=2", "--stop=100us"]).stdout.endswith("2 time_limit\n")


def test_a_plugin_runs_on_every_rank(netweave, mpirun, root, incast, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(netweave.folder / "cache"))
    incast["transport"] = {"cc": "one_at_a_time"}
    plugin = root / "tests/app/models/one_at_a_time.cpp"
    check_same_file(netweave, mpirun, 2, incast, "--plugin", plugin)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"engine": "flow"}, "engine: the flow engine runs in one process"),
        ({"reuse": "on"}, "reuse: the flow engine runs in one process"),
        ({"sead": 1}, "did you mean 'seed'"),
    ],
)
def test_a_refusal_is_printed_once(netweave, mpirun, tiny, keys, message):
    done = run(netweave, mpirun(3, netweave.write(tiny | keys)), code=2)
    assert (done.stdout, done.stderr.count(message)) == ("", 1)


def test_ranks_with_different_scenarios_are_refused(netweave, mpirun, tiny):
    first = mpirun(1, netweave.write(tiny))
    second = first[first.index("-n") :]
    done = run(netweave, [*first, ":", *second, "--seed=9"], code=2)
    assert "on rank 1: the scenario differs from that of rank 0" in done.stderr


def test_the_exit_code_is_that_of_the_run(netweave, mpirun, tiny):
    tiny["faults"] = [{"kind": "link_down", "link": ["host1", "switch0"]}]
    done = run(netweave, mpirun(2, netweave.write(tiny), "--json"), code=3)
    assert json.loads(done.stdout)["status"] == netweave.run(tiny, code=3)["status"]


def process_of_rank(launcher, rank):
    for child in Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split():
        variables = Path(f"/proc/{child}/environ").read_bytes().split(b"\0")
        if f"OMPI_COMM_WORLD_RANK={rank}".encode() in variables:
            return int(child)
    raise LookupError(rank)


def signal_a_rank(netweave, mpirun, incast, number):
    (netweave.folder / "a.h5").write_bytes(EARLIER)
    incast["workloads"][0]["size"] = "1TB"
    command = mpirun(2, netweave.write(incast), "-o", "a.h5", "--json")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=netweave.folder, **pipes) as launcher:
        try:
            while "simulated in" not in (line := launcher.stderr.readline()):
                assert line, "the run ended without showing progress"
            os.kill(process_of_rank(launcher, 1), number)
            output, errors = launcher.communicate(timeout=60)
        finally:
            launcher.terminate()
    assert (netweave.folder / "a.h5").read_bytes() == EARLIER
    return output, errors, launcher.returncode


def test_a_rank_that_dies_ends_the_run_and_spares_the_earlier_result(netweave, mpirun, incast):
    output, errors, code = signal_a_rank(netweave, mpirun, incast, signal.SIGKILL)
    assert (output, code) == ("", 128 + signal.SIGKILL)
    assert "rank 1 has stopped answering" in errors
    assert {path.name for path in netweave.folder.iterdir()} == {"a.h5", "scenario.yaml"}


def test_a_signal_to_any_rank_leaves_a_partial_result(netweave, mpirun, incast):
    output, _, code = signal_a_rank(netweave, mpirun, incast, signal.SIGTERM)
    assert (json.loads(output)["status"], code) == ("interrupted", 128 + signal.SIGTERM)
    assert (netweave.folder / "a.partial.h5").exists()


def test_the_program_needs_no_mpi(netweave, tiny, tmp_path_factory):
    assert "libmpi" not in subprocess.check_output(["ldd", netweave.path], text=True)
    library = netweave.path.with_name("libnetweave.so")
    if not library.exists():
        pytest.skip("the program is not in a build folder")
    folder = tmp_path_factory.mktemp("bare")
    shutil.copy(library, folder)
    options = {"env": os.environ | {"LD_LIBRARY_PATH": str(folder)}}
    assert netweave.run(tiny, **options)["status"] == "complete"
    assert "built without MPI" in netweave.refuses("run", netweave.write(tiny), "--mpi", **options)
