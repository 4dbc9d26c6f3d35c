import re
from pathlib import Path

import yaml

HERE = Path(__file__).resolve().parent
PITFALLS = yaml.safe_load((HERE / "pitfalls.yaml").read_text())


def names_in(files, pattern):
    texts = (path.read_text() for path in HERE.parent.rglob(files))
    return {name for text in texts for name in re.findall(pattern, text, re.MULTILINE)}


def test_every_pitfall_names_tests_that_exist():
    assert list(PITFALLS) == [*range(1, 36), *(f"S{number}" for number in range(1, 14))]
    assert all(row["right"] and row["tests"] for row in PITFALLS.values())
    named = {name for row in PITFALLS.values() for name in row["tests"]}
    named -= names_in("test_*.py", r"^def (test_\w+)")
    named -= names_in("*_test.cpp", r'^TEST_CASE\(\s*"([^"]+)"')
    assert not named
