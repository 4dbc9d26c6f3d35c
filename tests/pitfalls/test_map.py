import ast
import re
from pathlib import Path

import yaml

HERE = Path(__file__).resolve().parent
PITFALLS = yaml.safe_load((HERE / "pitfalls.yaml").read_text())
# Each pattern is searched for in a test's source, with its tags or decorators.
CHECKS = re.compile(r"\b(assert |CHECK|REQUIRE|(check|require)\w*\(|pytest\.raises)")
MAY_NOT_COUNT = re.compile(r"mark\.(skip|xfail)|pytest\.(importor)?skip|\"\[[.!]|\]\[[.!]")
CATCH_CASE = re.compile(r'^TEST_CASE\(\s*"([^"]+)"(.*?)^}', re.MULTILINE | re.DOTALL)


def sources_by_name():
    sources = {}
    for path in HERE.parent.rglob("test_*.py"):
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.FunctionDef) and node.name.startswith("test_"):
                sources.setdefault(node.name, []).append(ast.unparse(node))
    for path in HERE.parent.rglob("*_test.cpp"):
        for name, source in CATCH_CASE.findall(path.read_text()):
            sources.setdefault(name, []).append(source)
    return sources


def fault_of(sources):
    if len(sources) != 1:
        return f"{len(sources)} tests have this name"
    if MAY_NOT_COUNT.search(sources[0]):
        return "it is hidden, or may be skipped or fail"
    return None if CHECKS.search(sources[0]) else "it checks nothing"


def test_every_pitfall_has_tests_that_run_and_check_something():
    assert list(PITFALLS) == [*range(1, 36), *(f"S{number}" for number in range(1, 14))]
    assert all(row["right"] and row["tests"] for row in PITFALLS.values())
    sources = sources_by_name()
    named = {name for row in PITFALLS.values() for name in row["tests"]}
    assert {name: fault for name in named if (fault := fault_of(sources.get(name, [])))} == {}
