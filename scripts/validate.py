#!/usr/bin/env python3
"""Compare netweave with the stored results of HPCC's ns-3 and of uet-htsim.

Prints a Markdown table of ours, theirs, the error and the verdict. Times are in microseconds, and
each figure is a mean over seeds. The exit code is 1 where a figure is out of bounds.
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

from validation import hpcc, htsim
from validation.comparison import Case, Figure, Program

ROOT = Path(__file__).resolve().parent.parent


def parse_arguments() -> argparse.Namespace:
    def path(text: str) -> Path:
        if not Path(text).exists():
            raise argparse.ArgumentTypeError(f"{text} does not exist")
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--netweave", type=path, default=str(ROOT / "build/netweave"), help="the program")
    add("--shared", type=path, default=str(ROOT.parent / "shared"), help="holds reference/")
    add("--htsim-source", type=path, help="a checkout of uet-htsim, for its test plans' inputs")
    add("--quick", action="store_true", help="only the small cases")
    add("--only", default="", metavar="REGEX", help="only the cases whose names match")
    add("--seeds", type=int, default=3, choices=range(1, 101), metavar="N", help="our runs a case")
    add("--fast-links", action="store_true", help="run at the rates that ns-3's rounding gives")
    return parser.parse_args()


def chosen_cases(arguments: argparse.Namespace) -> list[Case]:
    reference = arguments.shared / "reference"
    source = arguments.htsim_source and arguments.htsim_source / "htsim/sim/datacenter"
    if source is None:
        print("Without --htsim-source, most of htsim's test plans are left out.", file=sys.stderr)
    elif not source.is_dir():
        sys.exit(f"there is no {source}; give the root of the checkout")
    cases = [
        *hpcc.cases(reference, arguments.fast_links),
        *htsim.benchmark_cases(reference),
        *htsim.plan_cases(arguments.shared, source),
    ]
    return [
        case
        for case in cases
        if re.search(arguments.only, case.name) and (case.is_quick or not arguments.quick)
    ]


def table_row(case: Case, figure: Figure) -> str:
    cells = [case.name, figure.name, f"{figure.ours:.1f}", f"{figure.theirs:.1f}", figure.error]
    return f"| {' | '.join(cells)} | {figure.bound} | {'ok' if figure.agrees else 'MISS'} |"


def main() -> None:
    arguments = parse_arguments()
    if not (cases := chosen_cases(arguments)):
        sys.exit("no case matches")
    print("| Case | Figure | Ours | Theirs | Error | Bound | Verdict |\n" + "|---" * 7 + "|")
    verdicts = []
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            try:
                figures = case.measure(Program(arguments.netweave, Path(folder), arguments.seeds))
            except RuntimeError as error:
                print(f"| {case.name} | | | | | | FAILED |", flush=True)
                print(error, file=sys.stderr)
                verdicts.append(False)
                continue
        for figure in figures:
            print(table_row(case, figure), flush=True)
            verdicts.append(figure.agrees)
    print(f"\n{sum(verdicts)} of {len(verdicts)} figures are within their bounds.")
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
