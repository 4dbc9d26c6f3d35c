import subprocess
import sys


def test_layer_check_names_what_reaches_upwards(root, tmp_path):
    (tmp_path / "net").mkdir()
    lines = ['"core/units.hpp"', '"transport/nic.hpp"', "<boost/graph/adjacency_list.hpp>"]
    (tmp_path / "net/port.hpp").write_text("".join(f"#include {line}\n" for line in lines))
    done = subprocess.run(
        [sys.executable, root / "scripts/check_layers.py", tmp_path], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert [line.split()[0] for line in done.stderr.splitlines()] == [
        "net/port.hpp:2:",
        "net/port.hpp:3:",
    ]


def test_benchmark_runs_on_a_small_matrix(netweave, root, tmp_path):
    (tmp_path / "one.cm").write_text("Nodes 16\nConnections 1\n0->9 id 1 start 0 size 100000\n")
    words = ["--netweave", netweave.path, "--matrix", tmp_path / "one.cm", "--k=4", "--repeats=1"]
    output = subprocess.check_output([sys.executable, root / "scripts/benchmark.py", *words])
    assert b"1 flows" in output
    assert b"netweave --threads 2" in output
