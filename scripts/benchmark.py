#!/usr/bin/env python3
"""Measure netweave's speed and memory beside its targets, and print a Markdown table.

Whole processes are timed, in turns, and netweave writes its result file with default telemetry.
Without a peer's program, netweave is timed alone on that peer's cases.
"""

import argparse
import re
from pathlib import Path

from benchmarks import flow, max_min, mpi, peers, reuse, scaling
from benchmarks.timing import Bench

ROOT = Path(__file__).resolve().parent.parent
CASES = [
    peers.perm_1024,
    peers.perm_8192,
    peers.web_search,
    peers.ring,
    scaling.short_links,
    scaling.hosts,
    scaling.hop_costs,
    scaling.idle_fabric,
    scaling.telemetry,
    scaling.default_threads,
    scaling.largest,
    scaling.all_to_all,
    scaling.tenfold,
    scaling.checks,
    mpi.mpi_two_ranks,
    mpi.mpi_memory,
    mpi.mpi_projection,
    reuse.reuse_small,
    reuse.reuse_llama,
    flow.flow_405b_16k,
    flow.flow_405b_disturbed,
    flow.flow_deepseek,
    flow.flow_405b_131k,
    flow.flow_70b,
    max_min.flow_simgrid,
    flow.flow_tenfold,
]


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"there is no {text}")
    # A virtual environment's Python is a link, and loses its packages if that is followed.
    return Path(text).absolute()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--htsim", type=existing, help="uet-htsim's htsim_uec")
    add("--hpcc", type=existing, help="the program scratch/third of HPCC's ns-3")
    add("--earlier", type=existing, help="the program netweave, built from commit 66fefa0")
    add("--simgrid", type=existing, metavar="PYTHON", help="a Python with SimGrid's binding")
    add("--netweave", type=existing, default=str(ROOT / "build/netweave"))
    add("--shared", type=Path, default=ROOT.parent / "shared", help="holds the peers' inputs")
    add("--only", default="", metavar="REGEX", help=", ".join(case.__name__ for case in CASES))
    add("--repeats", type=int, default=3, choices=range(1, 100), metavar="N", help="of short runs")
    given = parser.parse_args()
    cases = [case for case in CASES if re.search(given.only, case.__name__)]
    if not cases:
        parser.error("no case matches")
    needs_shared = any(case.__module__ in (peers.__name__, flow.__name__) for case in cases)
    needs_shared |= mpi.mpi_two_ranks in cases
    if needs_shared and not given.shared.is_dir():
        parser.error(f"there is no {given.shared}; give --shared, or --only for other cases")
    shared = given.shared.resolve()
    bench = Bench(
        given.netweave, shared, given.htsim, given.hpcc, given.repeats, given.simgrid, given.earlier
    )
    print("| Case | Measured | Target | Met |\n|---|---|---|---|")
    for case in cases:
        for line in case(bench):
            verdict = {True: "yes", False: "**no**", None: ""}[line.is_met]
            print(f"| {line.case} | {line.figure} | {line.target} | {verdict} |", flush=True)


if __name__ == "__main__":
    main()
