"""A study's file gives its values, or says what is wrong with it."""

import os
import re

import pytest

STUDY = """\
scenario:
  topology: {kind: star, hosts: 2}
  workloads: [{kind: flows, flows: [{src: 0, dst: 1, size: 1KB}]}]
vary:
  workloads.0.flows.0.size: [1KB, 2KB]
repeats: 1
values:
  bytes: {is: flows.delivered_bytes}
plots:
  - {x: workloads.0.flows.0.size, y: bytes}
small:
  vary: {workloads.0.flows.0.size: [3KB]}
  expect: [{value: bytes, above: 0}]
"""
FORMULA = "flows.delivered_bytes"
SIZE = "workloads.0.flows.0.size"


def test_tabs_between_values_and_after_them_change_nothing(netweave):
    path = netweave.write(STUDY.replace(": ", ":\t").replace("\n", " \t\n"))
    assert netweave("study", path).stdout.split()[2:] == ["1KB", "1000", "2KB", "2000"]


VALUES = {
    "flows.delivered_bytes * 8000 * 1000000000000000": 8e21,
    "max(tables.flows.bytes * 8000 * 1000000000000000)": 8e21,
    "(flows.total == 1) + (flows.delivered_bytes == 1000)": 2,
    "sum((tables.flows.src == 0) + (tables.flows.dst == 1))": 2,
    "sum(-(tables.flows.src == 0)) - (flows.total == 1)": -2,
}


@pytest.mark.parametrize("formula", VALUES)
def test_arithmetic_neither_wraps_nor_saturates(netweave, formula):
    printed = netweave("study", netweave.write(STUDY.replace(FORMULA, formula))).stdout
    assert float(printed.split()[3]) == VALUES[formula]


ALIASES = ", ".join(f"&a{depth + 1} [*a{depth}]" for depth in range(2000))
FAULTS = {
    "tab": ("  topology", "\ttopology", ":2: not valid YAML: .*indent with spaces"),
    "no-break space": ("repeats: 1", "repeats:\u00a01", "not valid YAML: .*no-break space"),
    "nesting": ("repeats: 1", "repeats: " + "[" * 600 + "]" * 600, "limit of 64"),
    "aliases": ("scenario:", f"scenario:\n  a: [&a0 1, {ALIASES}]\n  b: *a2000", "b: its aliases"),
    "tag": ("repeats: 1", "repeats: !%c0%80 1", "is not UTF-8 text"),
    "null": ("topology", '"a\\0"', ":2: scenario: holds a null character"),
    "runs": ("repeats: 1", "repeats: 500001", "limit of 1000000 runs"),
    "signs": (FORMULA, "'" + "-" * 100_000 + "1'", ":8: .*nested too deeply"),
    "terms": (FORMULA, "1+" * 1500 + "1", ":8: .*nested too deeply"),
    "overflow": (FORMULA, "9" * 400, ":8: .*does not give one number"),
    "words": (FORMULA, "1 + '2'", ":8: .*does not give one number"),
    "many terms and a word": (FORMULA, "1+" * 400 + "status", ":8: .*does not give one number"),
    "no chart": (f"x: {SIZE}, y: bytes", "chart: ''", ":10: plots.0.chart: needs the name"),
    "x again": ("y: bytes", f"y: bytes, by: {SIZE}", ":10: plots.0.by: .*already the plot's x"),
    # Linux takes a word of 32 pages.
    "long": ("hosts: 2", "hosts: " + "0" * 32 * os.sysconf("SC_PAGESIZE"), "lists in a file"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named(netweave, fault):
    old, new, cause = FAULTS[fault]
    path = netweave.write(STUDY.replace(old, new))
    assert re.search(cause, netweave.refuses("study", path, "-o", "a.svg"))


def test_a_small_form_that_no_plot_shows_says_so(netweave):
    path = netweave.write(STUDY.replace("y: bytes", f"y: bytes, where: {{{SIZE}: 1KB}}"))
    assert "no plot shows" in netweave("study", path, "--small", "-o", "a.svg", code=2).stderr


def test_a_value_that_no_run_has_is_drawn_also_on_a_log_axis(netweave):
    text = STUDY.replace(FORMULA, "step_ps.max").replace("y: bytes", "y: bytes, log: y")
    netweave("study", netweave.write(text), "-o", "a.svg")
    assert "<svg" in (netweave.folder / "a.svg").read_text()


def test_a_missed_expectation_of_the_scenario_is_shown(netweave):
    path = netweave.write(STUDY.replace("scenario:", "scenario:\n  expect: {flows.total: 2}"))
    assert "flows.total" in netweave("study", path).stderr
