import subprocess
import sys


def test_layer_check_names_what_reaches_upwards_or_sideways(root, tmp_path):
    files = {
        "net/port.hpp": ['"core/units.hpp"', '"transport/nic.hpp"', "<boost/graph/a.hpp>"],
        "engines/ideal/a.cpp": ['"engines/agent_runtime.hpp"', '"engines/packet/b.hpp"'],
        "engines/shared.cpp": ['"engines/packet/b.hpp"', '"sim/simulation.hpp"'],
        "tools/sweep/a.cpp": ['"tools/sweep/a.hpp"', '"tools/export/b.hpp"', '"app/program.hpp"'],
        "tools/bench/a.cpp": ['"sim/simulation.hpp"', '"tools/bench/../sweep/a.hpp"'],
    }
    for name, lines in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("".join(f"#include {line}\n" for line in lines))
    done = subprocess.run(
        [sys.executable, root / "scripts/check_layers.py", tmp_path], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert [line.split()[0] for line in done.stderr.splitlines()] == [
        "net/port.hpp:2:",
        "net/port.hpp:3:",
        "engines/ideal/a.cpp:2:",
        "engines/shared.cpp:1:",
        "engines/shared.cpp:2:",
        "tools/bench/a.cpp:2:",
        "tools/sweep/a.cpp:2:",
        "tools/sweep/a.cpp:3:",
    ]


def test_benchmark_prints_a_line_for_each_target(netweave, root, shared):
    words = ["--netweave", netweave.path, "--only=perm_1024", "--repeats=1"]
    output = subprocess.check_output([sys.executable, root / "scripts/benchmark.py", *words])
    targets = [line.split("|")[3].strip() for line in output.decode().splitlines()[2:]]
    assert targets == ["30 times", "50 times", "1.7 times"]
