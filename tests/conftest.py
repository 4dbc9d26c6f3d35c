import ctypes
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parent.parent
os.environ.setdefault("NETWEAVE_PYTHON", sys.executable)
# Under a limit on the size of files, Python would leave a module's cache cut short.
os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
# Huge pages move a child's peak memory by 2 MiB from run to run.
PR_SET_THP_DISABLE = 41
ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)


class Program:
    """The built program, or the one that NETWEAVE names, working in a folder of its own."""

    def __init__(self, folder):
        self.path = Path(os.environ.get("NETWEAVE", ROOT / "build/netweave")).resolve()
        self.folder = folder

    def __call__(self, *words, code=0, timeout=300, **options):
        options.setdefault("cwd", self.folder)
        done = subprocess.run(
            [self.path, *map(str, words)],
            capture_output=True,
            text=True,
            timeout=timeout,
            **options,
        )
        assert done.returncode == code, done.stderr
        return done

    def start(self, *words, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([self.path, *map(str, words)], cwd=self.folder, **pipes | options)

    def write(self, scenario):
        """The path of a scenario that is given as a path, a dict or YAML text."""
        if isinstance(scenario, Path):
            return scenario
        path = self.folder / "scenario.yaml"
        path.write_text(scenario if isinstance(scenario, str) else yaml.safe_dump(scenario))
        return path

    def run(self, scenario, *words, **options):
        """The summary of a run."""
        return json.loads(self("run", self.write(scenario), "--json", *words, **options).stdout)

    def refuses(self, *words, **options):
        """The message for bad input, which must leave no output and no file."""
        before = set(self.folder.rglob("*"))
        done = self(*words, code=2, **options)
        assert done.stdout == ""
        assert set(self.folder.rglob("*")) == before
        return done.stderr


@pytest.fixture
def netweave(tmp_path):
    return Program(tmp_path)


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def shared():
    """Third-party inputs and reference results, which the repository does not hold."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        if os.environ.get("NETWEAVE_NEEDS_SHARED"):
            pytest.fail("../shared is missing, and NETWEAVE_NEEDS_SHARED is set")
        pytest.skip("../shared is missing")
    return folder


@pytest.fixture
def incast():
    return {
        "extends": "roce-100g",
        "topology": {"kind": "star", "hosts": 9},
        "workloads": [{"kind": "incast", "senders": 8, "dst": 0, "size": "2MB"}],
    }


@pytest.fixture
def tiny():
    """One packet between two hosts."""
    return {
        "topology": {"kind": "star", "hosts": 2},
        "workloads": [{"kind": "flows", "flows": [{"src": 0, "dst": 1, "size": "1KB"}]}],
    }
