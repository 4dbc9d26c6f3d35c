import json
import os
import pty
import resource
import signal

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
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert "a.h5: cannot be written: File too large" in done.stderr
    assert names_in(netweave.folder) == {"a.h5"}
    assert (netweave.folder / "a.h5").read_bytes() == EARLIER


def test_an_output_that_is_no_file_is_refused_before_the_run(netweave, endless):
    os.mkfifo(netweave.folder / "pipe")
    assert "pipe: cannot be written" in netweave.refuses("run", endless, "-o", "pipe", timeout=30)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_read_only_folder_is_refused_before_the_run(netweave, endless):
    (netweave.folder / "kept").mkdir(mode=0o555)
    assert "Permission denied" in netweave.refuses("run", endless, "-o", "kept/a.h5", timeout=30)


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
