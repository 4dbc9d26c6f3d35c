import hashlib
import json
import subprocess
import sys

import pytest

from benchmarks import max_min, peers
from benchmarks.timing import Contender
from validation.random_scenarios import draw, rival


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


@pytest.mark.parametrize(("target", "is_met"), [(30, True), (31, False)])
def test_benchmark_holds_the_median_ratio_of_pairs_to_its_target(target, is_met):
    ours, peer = Contender([], seconds=[9, 1, 2]), Contender([], seconds=[90, 30, 100])
    line = peers.beside("case", ours, peer, target)
    assert line.figure.startswith("30.0 times: 2 s")
    assert line.is_met is is_met


@pytest.mark.parametrize(("seconds", "is_met"), [(1.0, True), (1.25, False)])
def test_benchmark_wants_two_threads_to_be_the_faster(seconds, is_met):
    line = peers.two_threads("case", Contender([], seconds=[2]), Contender([], seconds=[seconds]))
    assert (line.figure, line.is_met) == (f"{2 / seconds:.2f} times", is_met)


@pytest.fixture
def benchmark_of(root, tmp_path):
    """Runs a program through a case of the benchmark, whose traffic is cut to one packet."""
    inputs = tmp_path / "reference/htsim/inputs"
    inputs.mkdir(parents=True)
    (inputs / "perm_1024_2MB.cm").write_text("Nodes 1024\nConnections 1\n0->1 start 0 size 1000\n")

    def run(program):
        words = ["--netweave", program, "--shared", tmp_path, "--only=perm_1024", "--repeats=1"]
        command = [sys.executable, root / "scripts/benchmark.py", *words]
        return subprocess.run(command, capture_output=True, text=True)

    return run


def test_benchmark_gives_no_verdict_beside_a_peer_that_it_lacks(netweave, benchmark_of):
    done = benchmark_of(netweave.path)
    assert done.returncode == 0, done.stderr
    verdicts = [line.split("|")[4].strip() for line in done.stdout.splitlines()[2:]]
    assert [verdict != "" for verdict in verdicts] == [False, False, True]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("""echo '{"status": "stalled", "digest": "0"}'""", "did not all complete"),
        ("""echo '{"status": "complete", "digest": "'$3'"}'""", "one digest"),  # $3 is --threads
        ("exit 3", "exit code 3"),
    ],
)
def test_benchmark_gives_no_figure_for_a_faulty_run(tmp_path, benchmark_of, script, message):
    program = tmp_path / "faulty"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    done = benchmark_of(program)
    assert done.returncode == 1
    assert message in done.stderr
    assert "times" not in done.stdout


def test_random_scenarios_follow_from_their_seeds_alone():
    """Accuracy figures hold for one set of scenarios, so another draw needs new figures."""
    drawn = json.dumps([(draw(seed).scenario, rival(seed)[0].scenario) for seed in range(50)])
    assert hashlib.sha256(drawn.encode()).hexdigest()[:16] == "7367939388164263"


def test_random_scenarios_and_their_rivals_are_valid(netweave):
    for seed in range(30):
        first, second = draw(seed), rival(seed)[0]
        assert first.scenario != second.scenario
        for design in (first, second):
            facts = json.loads(netweave("check", netweave.write(design.scenario), "--json").stdout)
            assert 8 <= facts["fabric"]["hosts"] == design.fabric.shape.hosts <= 64


@pytest.mark.parametrize(
    ("flow_run", "code", "report"),
    [
        ("summary 105 0.06", 0, ["errors=+5.00%", "within 10%: 1 of 1", "covers 1 of 1"]),
        ("summary 80 0.06", 0, ["errors=-20.00%", "within 10%: 0 of 1", "covers 0 of 1"]),
        ("echo no >&2; exit 2", 1, ["refused: no", "as wrong: 1", "within 10%: 0 of 1"]),
    ],
)
def test_flow_validation_counts_errors_and_refusals(root, tmp_path, flow_run, code, report):
    job = {"step_ps": {"mean": "%s"}, "steps": {"total": 2}}
    job["split_ps"] = {"exposed_other": 1, "idle": 0}
    summary = {"status": "complete", "workloads": [job], "engine": {"checked_error": "%s"}}
    pattern = json.dumps(summary).replace('"%s"', "%s")
    program = tmp_path / "stand-in"
    program.write_text(
        f"#!/bin/sh\nsummary() {{ printf '{pattern}' $1 $2; }}\n"
        f'case "$*" in *engine=flow*) {flow_run};; *) summary 100 null;; esac\n'
    )
    program.chmod(0o755)
    command = [sys.executable, root / "scripts/validate_flow.py", "--seeds=1", "--program", program]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    assert all(words in done.stdout for words in report), done.stdout


def test_benchmark_pins_routes_that_the_fat_tree_has(netweave):
    routes, flows = max_min.problem(4, 3)
    (netweave.folder / "flows.csv").write_text(max_min.flow_file(flows))
    scenario = max_min.scenario(4, routes)
    del scenario["engine"]
    assert netweave.run(scenario)["flows"]["finished"] == 3
    assert {len(route) for route in routes} == {3, 5, 7}
