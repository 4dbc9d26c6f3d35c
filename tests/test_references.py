"""Against results that other simulators gave."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize("peer", ["ns3", "htsim", "plans", "deepep"])
def test_quick_comparisons_are_within_their_bounds(netweave, root, shared, peer):
    words = ["--netweave", netweave.path, "--shared", shared, "--quick", f"--only=^{peer}/"]
    done = subprocess.run(
        [sys.executable, root / "scripts/validate.py", *words], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "| ok |" in done.stdout


def test_the_csv_has_the_printed_rows_under_the_recorded_heading(netweave, root, shared, tmp_path):
    words = ["--netweave", netweave.path, "--shared", shared, "--only=^ns3/a_single/hp$"]
    done = subprocess.run(
        [sys.executable, root / "scripts/validate.py", *words, "--csv", tmp_path / "out.csv"],
        capture_output=True,
        text=True,
        check=True,
    )
    heading, *rows = (tmp_path / "out.csv").read_text().splitlines()
    assert heading == (root / "docs/validation-figures.csv").read_text().splitlines()[0]
    assert len(rows) == 2
    assert all(f"| {row.replace(',', ' | ')} |" in done.stdout for row in rows)


def test_sprayed_permutation_matches_htsim(netweave, shared):
    matrix = shared / "reference/htsim/inputs/perm_1024_2MB.cm"
    summary = netweave.run(
        {
            "extends": "htsim-400g",
            "topology": {"kind": "fat_tree", "k": 16},
            "workloads": [{"kind": "flows", "format": "htsim", "path": str(matrix)}],
        }
    )
    assert summary["flows"]["finished"] == 1024
    assert summary["fct_ps"]["mean"] == pytest.approx(58.2e6, rel=0.05)
    assert summary["fct_ps"]["max"] == pytest.approx(61.9e6, rel=0.10)
