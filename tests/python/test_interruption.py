import signal
import subprocess
import sys

import pytest

# Each signal arrives inside a finaliser, where Python drops what a handler raises.
PROGRAM = """
import signal, time
from netweave.interruption import exit_on_signals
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


@pytest.mark.parametrize("seconds", [0, 600])
def test_a_signal_in_a_finaliser_is_not_lost(tmp_path, root, seconds):
    (tmp_path / "out").write_text("earlier")
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM.format(seconds=seconds)],
        cwd=tmp_path,
        env={"PYTHONPATH": root / "scripts"},
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert (done.returncode, done.stderr) == (128 + signal.SIGTERM, "error: interrupted\n")
    assert done.stdout == "cleaned up\n" * bool(seconds)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
