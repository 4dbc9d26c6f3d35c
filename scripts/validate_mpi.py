#!/usr/bin/env python3
"""Run random scenarios on 1, 2, 3 and 8 MPI ranks, and compare each result file with one process's.

Every dataset must be the same, and so the digest too.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

from validation.mpi_runs import Launcher, differences, namespaces
from validation.random_fabrics import Section
from validation.random_scenarios import draw

ROOT = Path(__file__).resolve().parent.parent
RANKS = (1, 2, 3, 8)
EXIT_BAD_INPUT = 2


def compare(
    netweave: Path, launcher: Launcher, keys: Section, folder: Path
) -> tuple[str, list[str]]:
    """The status of the scenario's run, and what differs across ranks."""
    scenario, whole, split = (folder / name for name in ("scenario.yaml", "whole.h5", "split.h5"))
    scenario.write_text(json.dumps(keys))
    command = [str(netweave), "run", str(scenario), "--json", "--log-level=error", "-o"]
    alone = subprocess.run([*command, whole], capture_output=True, text=True, check=False)
    if alone.returncode == EXIT_BAD_INPUT:
        return "refused", []
    faults = []
    for ranks in RANKS:
        words = [*launcher.words(ranks), *command, str(split), "--mpi"]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        if done.returncode != alone.returncode:
            faults.append(f"{ranks} ranks end with {done.returncode}: {done.stderr}")
        elif names := differences(whole, split):
            faults.append(f"{ranks} ranks differ in {', '.join(names)}")
        split.unlink(missing_ok=True)
    return json.loads(alone.stdout)["status"], faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--netweave", type=Path, default=ROOT / "build/netweave")
    add("--count", type=int, default=20, help="of scenarios")
    add("--first", type=int, default=0, help="the first scenario's seed")
    add("--stop", metavar="TIME", help="ends each run there, as 1ms")
    add("--namespaces", action="store_true", help="a network namespace for each rank; needs root")
    given = parser.parse_args()
    tally: Counter[str] = Counter()
    hosts = namespaces(max(RANKS)) if given.namespaces else nullcontext(Launcher())
    with hosts as launcher, tempfile.TemporaryDirectory() as folder:
        for seed in range(given.first, given.first + given.count):
            keys = draw(seed).scenario | ({"stop": {"time": given.stop}} if given.stop else {})
            status, faults = compare(given.netweave.resolve(), launcher, keys, Path(folder))
            print(f"{seed}: {status}", *faults, sep="\n  ", flush=True)
            tally["different" if faults else status] += 1
    print(", ".join(f"{count} {outcome}" for outcome, count in tally.items()))
    sys.exit("different" in tally)


if __name__ == "__main__":
    main()
