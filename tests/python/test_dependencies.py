"""The package works with just what pyproject.toml declares, which is less than the tests have."""

import os
import re
import subprocess
import venv
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from netweave.cli import EXTRAS

tomllib = pytest.importorskip("tomllib")

# HDF5 refuses to open a file twice in one process with different locking.
BESIDE_XARRAY = """
import importlib.util, shutil, h5py, xarray as xr, netweave
assert not importlib.util.find_spec("netCDF4")
shutil.copy("incast.h5", "b.h5")
{manual}
assert len(netweave.open("incast.h5").flows) == len(flows) > 0
assert netweave.open("incast.h5").telemetry.max_queue_bytes.equals(queue)

ours = netweave.open("b.h5").telemetry
assert xr.open_dataset("b.h5", group="telemetry").equals(ours)
assert h5py.File("b.h5").attrs["status"] == "complete"
assert netweave.sweep("scenario.yaml", "data").mean("fct_ps.max")["n"][0] == 2
"""
STUDY = """
scenario: {extends: scenario.yaml}
vary: {transport.mtu: [1000B]}
values: {tail: {is: fct_ps.max}}
plots: [{x: transport.mtu, y: tail}]
"""
COMMANDS = {
    "parquet": ["export incast.h5 -o a.parquet"],
    "perfetto": ["export incast.h5 -o a.pftrace"],
    "report": ["report incast.h5 -o a.html", "study study.yaml -o a.svg"],
    "tune": ["tune scenario.yaml -o out"],
    # With no run left to do, no scheduler is looked for.
    "dask": ["sweep scenario.yaml -o data", "sweep scenario.yaml -o data --scheduler=x"],
}


@pytest.fixture
def project(root):
    return tomllib.loads((root / "pyproject.toml").read_text())["project"]


def installed_for(lines):
    """The distributions that pip would install."""
    found, seen = {}, set()
    waiting = [Requirement(line) for line in lines]
    while waiting:
        wanted = waiting.pop()
        name = canonicalize_name(wanted.name)
        found[name] = metadata.distribution(name)
        for extra in {"", *wanted.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                more = map(Requirement, found[name].requires or [])
                waiting += [
                    each
                    for each in more
                    if not each.marker or each.marker.evaluate({"extra": extra})
                ]
    return found.values()


def python_with(lines, folder):
    """An interpreter that borrows these packages from the tests' own, and so needs no network."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    tops = {
        top: distribution.locate_file(top)
        for distribution in installed_for(lines)
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}
    }
    for top, source in tops.items():
        (packages / top).symlink_to(source)
    return folder / "bin/python"


@pytest.fixture
def inputs(netweave, tiny, tmp_path):
    tune = {"space": {"transport.mtu": ["1000B"]}, "minimize": "fct_ps.max", "trials": 1}
    netweave.run(tiny | {"sweep": {"repeats": 2}, "tune": tune}, "-o", "incast.h5")
    (tmp_path / "study.yaml").write_text(STUDY)


@pytest.mark.usefixtures("inputs")
def test_the_manuals_xarray_lines_go_with_ours_in_either_order(netweave, project, root, tmp_path):
    manual = re.search(r"```python\n(.*?)```", (root / "docs/results.md").read_text(), re.S)[1]
    python = python_with(project["dependencies"], tmp_path / "venv")
    subprocess.run(
        [python, "-c", BESIDE_XARRAY.format(manual=manual)],
        cwd=tmp_path,
        env={"PYTHONPATH": root / "scripts", "NETWEAVE": netweave.path},
        check=True,
    )


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize("extra", COMMANDS)
def test_a_command_needs_only_its_extra(netweave, project, tmp_path, extra):
    lines = project["dependencies"] + project["optional-dependencies"][extra]
    python = python_with(lines, tmp_path / "venv")
    for line in COMMANDS[extra]:
        done = netweave(*line.split(), env=os.environ | {"NETWEAVE_PYTHON": str(python)})
        assert "Warning" not in done.stderr


def test_the_lists_of_dependencies_agree(project, root):
    declared = {"": project["dependencies"], **project["optional-dependencies"]}
    del declared["all"]
    assert {extra: set(names.values()) for extra, names in EXTRAS.items()} == {
        extra: {Requirement(line).name for line in lines} for extra, lines in declared.items()
    }
    tested = set((root / "scripts/requirements.txt").read_text().splitlines())
    assert {line for lines in declared.values() for line in lines} <= tested
