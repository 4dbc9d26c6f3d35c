"""Checks that each C++ file given compiles by itself, since joined units hide a missing #include.

Parsing the same headers for each file would take most of the time. So files share precompiled
headers, of which each holds only what all its files include anyway.
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from units import CORES, ROOT, units

# These estimates of the time to parse a header only steer the sharing, and cannot hide a fault.
SLOW = re.compile(r"<(algorithm|filesystem|functional|memory|string|vector|.*/.*)>|.*/catch.hpp.")
SLOW_COST = 6
LEAST_SAVING = 120


@cache
def includes(file: Path) -> frozenset[str]:
    """What the file always includes, itself or through our headers, with the quotes or brackets."""
    text = re.sub(r"^#if.*?^#endif", "", file.read_text(), flags=re.M | re.S)
    system = frozenset(re.findall(r"^#include (<.*?>)", text, re.M))
    ours = [name for name in re.findall(r'^#include "(.*)"', text, re.M) if (ROOT / name).is_file()]
    return system.union(*({f'"{name}"', *includes(ROOT / name)} for name in ours))


def worth_sharing(files: list[Path], parsed: frozenset[str]) -> tuple[list[Path], frozenset[str]]:
    """A large group of the files, and the further headers that they all include; or no group."""
    counts = Counter(name for file in files for name in sorted(includes(file) - parsed))
    for name, _ in counts.most_common():
        group = [file for file in files if name in includes(file)]
        common = frozenset.intersection(*map(includes, group)) - parsed
        cost = sum(SLOW_COST if SLOW.fullmatch(header) else 1 for header in common)
        if (len(group) - 1) * cost >= LEAST_SAVING:
            return group, common
    return [], frozenset()


def grouped(
    files: list[Path], parsed: frozenset[str]
) -> Iterator[tuple[frozenset[str], list[Path]]]:
    """Files that all include `parsed`, in groups, each with the headers to precompile for it."""
    while True:
        group, common = worth_sharing(files, parsed)
        if not group:
            break
        yield from grouped(group, parsed | common)
        files = [file for file in files if file not in group]
    if files:
        yield frozenset.intersection(*map(includes, files)), files


def warnings(file: Path) -> list[str]:
    """The warning that the program's code is held to, but that a joined layer cannot give truly."""
    return [] if file.is_relative_to(ROOT / "tests") else ["-Werror=shadow"]


def compile_errors(words: list[str]) -> str:
    done = subprocess.run(["clang++-19", "-Wno-everything", *words], capture_output=True, text=True)
    return "" if done.returncode == 0 else done.stderr or f"{words[-1]}: clang failed\n"


def check(headers: frozenset[str], files: list[Path], flags: list[str]) -> str:
    """The compiler's errors; empty when there are none."""
    with tempfile.TemporaryDirectory() as folder:
        if headers and len(files) > 1:
            common = Path(folder) / "common.hpp"
            common.write_text("".join(f"#include {name}\n" for name in sorted(headers)))
            words = [*flags, "-fpch-instantiate-templates", "-o", f"{common}.pch", str(common)]
            if errors := compile_errors(words):
                return errors
            flags = [*flags, "-include-pch", f"{common}.pch"]
        return "".join(
            compile_errors([*flags, *warnings(file), "-fsyntax-only", str(file)]) for file in files
        )


def search_flags(flags: list[str]) -> list[str]:
    """The language, the macros and the folders of headers."""
    words = "\n".join(flags).replace("-isystem\n", "-isystem").split("\n")
    return [word for word in words if word.startswith(("-std=", "-D", "-I", "-isystem"))]


def main() -> int:
    flags = list(dict.fromkeys(flag for unit in units() for flag in search_flags(unit.flags)))
    groups = grouped([Path(name).resolve() for name in sys.argv[1:]], frozenset())
    has_failed = False
    with ThreadPoolExecutor(CORES) as pool:
        for errors in pool.map(lambda group: check(*group, flags), groups):
            print(errors, end="", flush=True)
            has_failed |= bool(errors)
    return 1 if has_failed else 0


if __name__ == "__main__":
    sys.exit(main())
