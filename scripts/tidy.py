"""Runs clang-tidy on the given C++ files, or else on all of them.

Parsing the standard headers again for each file would take most of the time, so clang-tidy reads
the files joined, a layer at a time.
"""

import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from units import BUILD, CORES, ROOT, Unit, units


def tidy(unit: Unit) -> str:
    """What clang-tidy found; empty when it passed."""
    # Joining files repeats their includes, and the build's warnings are the compiler's to report.
    command = ["clang-tidy-22", "--quiet", "--checks=-readability-duplicate-include"]
    command += [str(unit.path), "--", *unit.flags, "-w"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == 0:
        return ""
    findings = done.stdout or done.stderr or f"{unit.path}: clang-tidy failed\n"
    place = re.compile(re.escape(str(unit.path)) + r":(\d+)")
    return place.sub(lambda found: unit.place(int(found[1])), findings)


def alone(file: Path, among: list[Unit]) -> Unit:
    for unit in among:
        if file in map(Path.resolve, unit.sources.values()):
            return Unit(file, unit.flags, {0: file})
    sys.exit(f"{file} is not a source file of the build")


def main() -> int:
    every = units()
    shutil.copy(ROOT / "tests/.clang-tidy", BUILD / "units/tests")
    chosen = [alone(Path(name).resolve(), every) for name in sys.argv[1:]] or every
    with ThreadPoolExecutor(CORES) as pool:
        findings = "".join(pool.map(tidy, chosen))
    print(findings, end="")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
