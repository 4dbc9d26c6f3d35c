import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

# Each signal arrives inside a finaliser, where Python drops what a handler raises.
PROGRAM = """
from netweave.output import staged

class Signal:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

with exit_on_signals(), staged("out") as temporary:
    try:
        temporary.write_text("new")
        Signal()
        time.sleep({seconds})
    finally:
        if {seconds}:
            signal.raise_signal(signal.SIGINT)
            time.sleep(0.05)
            print("cleaned up")
"""


def run(program, root, **options):
    head = "import signal, time\nfrom netweave.interruption import exit_on_signals\n"
    line = [sys.executable, "-c", head + program]
    return subprocess.run(
        line, env=os.environ | {"PYTHONPATH": str(root / "scripts")}, timeout=60, **options
    )


@pytest.mark.parametrize("seconds", [0, 600])
def test_a_signal_in_a_finaliser_is_not_lost(tmp_path, root, seconds):
    (tmp_path / "out").write_text("earlier")
    done = run(PROGRAM.format(seconds=seconds), root, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (-signal.SIGTERM, "")
    assert done.stdout == "cleaned up\n" * bool(seconds)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_signal_after_the_work_is_the_one_that_ends_the_process(root):
    late = "with exit_on_signals(): pass\nsignal.raise_signal(signal.SIGTERM)"
    assert run(late, root).returncode == -signal.SIGTERM


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_search_leaves_no_process_although_no_message_can_be_written(netweave, incast, number):
    incast["workloads"][0]["size"] = "1TB"
    search = {"space": {"switch.ecn.pmax": [1]}, "minimize": "fct_ps.max"}
    words = ("tune", netweave.write(incast | {"tune": search}), "-j1", "-o", "out")
    with Path("/dev/full").open("w") as full, netweave.start(*words, stderr=full) as process:
        while not any(netweave.folder.glob("out/.work/*/*.tmp")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(number)
        process.communicate(timeout=60)  # Python holds this pipe until its sweep has ended
    assert process.returncode == (128 + number if number == signal.SIGTERM else -number)
    assert not any(netweave.folder.glob("out/.work/*/*"))


def test_a_full_disk_spares_an_earlier_pdf(netweave, incast):
    netweave.run(incast, "-o", "a.h5")
    (netweave.folder / "a.pdf").write_text("earlier")
    message = netweave.refuses(
        *("report", "a.h5", "--figure=queue", "--figure=rate", "-o", "a.pdf"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert message.endswith("error: a.pdf: cannot be written: File too large\n")
    assert (netweave.folder / "a.pdf").read_text() == "earlier"
