import contextlib
import ctypes
import json
import os
import pty
import re
import resource
import signal
import time
from pathlib import Path

import h5py
import pytest

EARLIER = b"an earlier result"


@pytest.fixture
def endless(netweave, incast):
    incast["workloads"][0]["size"] = "1TB"
    return netweave.write(incast)


def interrupt(netweave, scenario, number):
    with netweave.start("run", scenario, "-o", "a.h5", "--json") as process:
        try:
            while "simulated in" not in (line := process.stderr.readline()):
                assert line, "the run ended without showing progress"
            process.send_signal(number)
            return process.communicate(timeout=60)[0], process.returncode
        finally:
            process.kill()


def names_in(folder):
    return {path.name for path in folder.iterdir()} - {"scenario.yaml"}


@pytest.mark.parametrize(
    ("number", "has_earlier"), [(signal.SIGINT, False), (signal.SIGTERM, True)]
)
def test_a_signal_leaves_a_valid_partial_result(netweave, endless, number, has_earlier):
    if has_earlier:
        (netweave.folder / "a.h5").write_bytes(EARLIER)
    output, code = interrupt(netweave, endless, number)
    assert (code, json.loads(output)["status"]) == (128 + number, "interrupted")
    name = "a.partial.h5" if has_earlier else "a.h5"
    assert names_in(netweave.folder) == {"a.h5", name}
    assert ((netweave.folder / "a.h5").read_bytes() == EARLIER) == has_earlier
    with h5py.File(netweave.folder / name) as file:
        assert file.attrs["status"] == "interrupted"
        assert file["telemetry/tx_bytes"][:].sum() == file["links/tx_bytes"][:].sum() > 0
        assert (file["flows/finish_ps"][:] == -1).all()


def test_a_killed_run_leaves_the_earlier_result(netweave, endless):
    (netweave.folder / "a.h5").write_bytes(EARLIER)
    interrupt(netweave, endless, signal.SIGKILL)
    assert [path.read_bytes() for path in netweave.folder.glob("*.h5")] == [EARLIER]


@pytest.mark.parametrize("room", [0, 4_000, 60_000])
@pytest.mark.parametrize("interval", ["100us", "50ns"])
def test_running_out_of_room_leaves_the_earlier_result(netweave, incast, room, interval):
    (netweave.folder / "a.h5").write_bytes(EARLIER)
    done = netweave(
        *("run", netweave.write(incast), "-o", "a.h5", "--set", f"telemetry.interval={interval}"),
        code=2,
        preexec_fn=with_room(room),
    )
    assert "a.h5: cannot be written: File too large" in done.stderr
    assert names_in(netweave.folder) == {"a.h5"}
    assert (netweave.folder / "a.h5").read_bytes() == EARLIER


def test_an_output_that_is_no_file_is_refused_before_the_run(netweave, endless):
    os.mkfifo(netweave.folder / "pipe")
    assert "pipe: cannot be written" in netweave.refuses("run", endless, "-o", "pipe", timeout=30)


def test_a_read_only_folder_is_refused_before_the_run(netweave, endless):
    (netweave.folder / "kept").mkdir(mode=0o555)
    assert "Permission denied" in netweave.refuses(
        "run", endless, "-o", "kept/a.h5", timeout=30, preexec_fn=obey_permissions
    )


def test_a_terminal_gets_a_bar(netweave, endless):
    screen, terminal = pty.openpty()
    with netweave.start("run", endless, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        try:
            while b"simulated in" not in shown:
                shown += os.read(screen, 1024)
        finally:
            process.kill()
            os.close(screen)
    assert b"\r\x1b[K[...." in shown


# Every other command that writes.


def of_a_result(netweave, incast, *words, interval="100us"):
    netweave("run", netweave.write(incast), "-o", "a.h5", "--set", f"telemetry.interval={interval}")
    return [words[0], "a.h5", *words[1:]]


def of_an_experiment(netweave, _):
    files = {
        "topology.txt": "2 0 1\n\n0 1 100Gbps 1us 0\n",
        "flow.txt": "1\n0 1 3 100 1000 2.0\n",
        "config.txt": "TOPOLOGY_FILE topology.txt\nFLOW_FILE flow.txt\nL2_ACK_INTERVAL 1\n",
    }
    for name, text in files.items():
        (netweave.folder / name).write_text(text)
    return ["import", "hpcc", "config.txt", "-o"]


def of_a_fit(netweave, incast):
    test = ["nccl-tests", "all_reduce", netweave.write(incast | {"workloads": []})]
    (netweave.folder / "log.txt").write_text(netweave(*test, "-b", "1K", "-e", "8K").stdout)
    return [*test, "--compare", "log.txt", "--fit", "nccl.launch", "-o"]


def of_a_study(netweave, incast):
    study = {
        "scenario": incast,
        "vary": {"transport.cc": ["none", "hpcc"]},
        "values": {"fct": {"is": "fct_ps.max"}},
        "plots": [{"x": "transport.cc", "y": "fct"}],
    }
    return ["study", netweave.write(study), "-o"]


def of_a_scenario(*words, **keys):
    return lambda netweave, incast: [words[0], netweave.write(incast | keys), *words[1:]]


def export(*words, **options):
    return lambda netweave, incast: of_a_result(netweave, incast, *words, "-o", **options)


SWEEP = of_a_scenario("sweep", "-j1", "-o", sweep={"repeats": 2})
TUNE = of_a_scenario(
    *("tune", "-j1", "-o"),
    tune={
        "space": {"switch.ecn.pmax": [0.1, 1]},
        "minimize": "fct_ps.max",
        "trials": 2,
        "holdout": 0,
    },
)
# By the output's name: what gives the command line, up to that name.
FILE_WRITERS = {
    "run.h5": of_a_scenario("run", "-o"),
    "check.graphml": of_a_scenario("check", "--graphml"),
    "import.yaml": of_an_experiment,
    "fit.yaml": of_a_fit,
    "export.csv": export("export"),
    "export.txt": export("export", "--format=hpcc-fct"),
    "export.parquet": export("export"),
    "export.pftrace": export("export"),
    "report.html": export("report"),
    "report.svg": export("report"),
    "study.svg": of_a_study,
}
FOLDER_WRITERS = {"sweep": SWEEP, "tune": TUNE}


@pytest.fixture
def kept(netweave):
    (netweave.folder / "kept").mkdir()
    return netweave.folder / "kept"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def with_room(room):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))


def obey_permissions():
    """Takes from root, in the program that starts next, its right to write anywhere."""
    capbset_drop, dac_override = 24, 1
    ctypes.CDLL(None).prctl(capbset_drop, dac_override, 0, 0, 0)


def signal_when(netweave, words, is_ready, number):
    """The exit code and the messages. The pipes close only once no child is left either."""
    with netweave.start(*words, start_new_session=True) as process:
        try:
            while not is_ready(process):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.002)
            process.send_signal(number)
            return process.wait(timeout=60), process.communicate(timeout=60)[1]
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize("name", [*FILE_WRITERS, *FOLDER_WRITERS])
def test_a_read_only_folder_is_refused_by_every_command(netweave, incast, kept, name):
    words = (FILE_WRITERS | FOLDER_WRITERS)[name](netweave, incast)
    kept.chmod(0o555)
    message = netweave.refuses(*words, f"kept/{name}", preexec_fn=obey_permissions)
    assert f"kept/{name}: " in message
    assert "Permission denied" in message


@pytest.mark.parametrize("name", FILE_WRITERS)
def test_a_full_disk_spares_every_commands_earlier_file(netweave, incast, kept, name):
    words = FILE_WRITERS[name](netweave, incast)
    (kept / name).write_bytes(EARLIER)
    message = netweave(*words, f"kept/{name}", code=2, preexec_fn=with_room(40)).stderr
    assert "cannot be written" in message
    assert "File too large" in message
    assert contents(kept) == {name: EARLIER}


@pytest.mark.parametrize("room", [40, 30_000])
@pytest.mark.parametrize("name", FOLDER_WRITERS)
def test_a_full_disk_spares_a_sweeps_runs_and_the_next_call_ends_it(
    netweave, incast, kept, name, room
):
    words = [*FOLDER_WRITERS[name](netweave, incast), kept]
    netweave(*words)
    before = contents(kept / "runs"), (kept / "summary.csv").read_bytes()
    words.append("--set=workloads.0.size=1MB")
    message = netweave(*words, code=2, preexec_fn=with_room(room)).stderr
    assert "cannot be written: File too large" in message
    assert (contents(kept / "runs"), (kept / "summary.csv").read_bytes()) == before
    assert not list(kept.rglob("*.tmp"))
    netweave(*words)
    assert contents(kept / "runs").items() > before[0].items()


@pytest.mark.parametrize(
    "make",
    [
        of_a_scenario("run"),
        of_a_scenario("check"),
        lambda netweave, incast: ["perftest", "write_bw", netweave.write(incast), "-n", "5"],
        lambda *given: of_a_fit(*given)[:-3],
        lambda *given: of_an_experiment(*given)[:-1],
        lambda *given: of_a_result(*given, "export"),
        lambda *given: of_a_result(*given, "diagnose"),
        lambda *given: [*SWEEP(*given), "out"],
        lambda *given: [*TUNE(*given), "out"],
        lambda *given: of_a_study(*given)[:-1],
    ],
    ids=[
        "run",
        "check",
        "perftest",
        "nccl-tests",
        "import",
        "export",
        "diagnose",
        "sweep",
        "tune",
        "study",
    ],
)
def test_a_full_standard_output_is_an_error(netweave, incast, make):
    with (
        Path("/dev/full").open("w") as full,
        netweave.start(*make(netweave, incast), stdout=full) as process,
    ):
        last_line = process.communicate(timeout=300)[1].splitlines()[-1]
    assert process.returncode == 2
    assert re.fullmatch("error: .*(standard output cannot be written|No space left.*)", last_line)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.pftrace"])
def test_a_signal_during_an_export_spares_the_earlier_file(netweave, incast, kept, name, number):
    table = [] if name == "a.pftrace" else ["--table=telemetry"]
    # Each is then written for about a second.
    words = export("export", *table, interval="5ns" if name == "a.csv" else "40ns")(
        netweave, incast
    )
    (kept / name).write_bytes(EARLIER)
    code, message = signal_when(
        netweave, [*words, kept / name], lambda _: any(kept.glob("*.tmp")), number
    )
    assert (kept / name).read_bytes() == EARLIER
    if number != signal.SIGKILL:
        assert (code, message) == (128 + number, "error: interrupted\n")
        assert contents(kept) == {name: EARLIER}


def catches_sigterm(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"SigCgt:\s*(\w+)", status)[1], 16) >> (signal.SIGTERM - 1) & 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    "words",
    [
        "nccl-tests all_reduce scenario.yaml -b 64G -e 64G",
        "perftest write_bw scenario.yaml -n 100000000",
        "run scenario.yaml --set topology={kind:fat_tree,k:96} -o a.h5",
        "check scenario.yaml --set topology={kind:fat_tree,k:96} --dot a.dot",
    ],
    ids=lambda words: words.split()[0],
)
def test_a_signal_before_any_result_leaves_no_file(netweave, incast, words, number):
    netweave.write(incast)
    words = [word.replace(":", ": ") for word in words.split()]
    code, message = signal_when(netweave, words, catches_sigterm, number)
    assert (code, message.splitlines()[-1]) == (128 + number, "error: interrupted")
    assert names_in(netweave.folder) == set()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("name", ["sweep", "tune", "study.svg"])
def test_a_signal_ends_the_runs_that_a_command_started(netweave, incast, kept, name, number):
    incast["workloads"][0]["size"] = "1TB"
    words = [*(FILE_WRITERS | FOLDER_WRITERS)[name](netweave, incast), kept / name]
    if name == "study.svg":
        words.append("--keep=runs")
    code, message = signal_when(
        netweave, words, lambda _: any(netweave.folder.rglob("*.h5.*.tmp")), number
    )
    assert code == 128 + number
    assert "interrupted" in message
    assert "Traceback" not in message
    assert not {name, "best.yaml"} & set(contents(kept))
    assert not list(kept.rglob("runs/*"))
