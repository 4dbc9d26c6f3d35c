"""Runs clang-tidy on the given sources, many to a translation unit.

clang-tidy spends nearly all its time in the standard headers, so one run for each file would take
an hour. Each file's anonymous namespace gets a name here; if names still clash, the batch is split.
"""

import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SCRATCH = ROOT / "build/tidy"
BATCH = 30


def compiler_flags() -> dict[Path, list[str]]:
    entries = json.loads((ROOT / "build/compile_commands.json").read_text())
    return {
        Path(entry["file"]).resolve(): shlex.split(entry["command"].split(" -o ")[0])[1:]
        for entry in entries
    }


def joined(files: list[Path]) -> tuple[str, list[str]]:
    """The files as one text, and the place that each of its lines came from."""
    lines: list[str] = []
    places: list[str] = []
    for index, file in enumerate(files):
        for number, line in enumerate(file.read_text().splitlines(), 1):
            renamed = {
                "namespace {": f"namespace file{index} {{ namespace {{",
                "}  // namespace": f"}} }} using namespace file{index};",
            }
            lines.append(renamed.get(line, line))
            places.append(f"{file}:{number}")
    return "\n".join(lines) + "\n", places


def tidy(files: list[Path], flags: list[str]) -> str:
    """What clang-tidy found; empty when it passed."""
    relative = files[0].relative_to(ROOT)
    unit = SCRATCH / relative
    unit.parent.mkdir(parents=True, exist_ok=True)
    text, places = joined(files)
    unit.write_text(text)
    # Joining files repeats their includes, and the build's warnings are g++'s to report.
    command = ["clang-tidy-19", "--quiet", "--checks=-readability-duplicate-include", str(unit)]
    done = subprocess.run([*command, "--", *flags, "-w"], capture_output=True, text=True)
    has_clashed = "clang-diagnostic-error" in done.stdout or done.returncode < 0
    if has_clashed and len(files) > 1:
        half = len(files) // 2
        return tidy(files[:half], flags) + tidy(files[half:], flags)
    if done.returncode == 0:
        return ""
    place = re.compile(re.escape(str(unit)) + r":(\d+)")
    return place.sub(lambda found: places[int(found[1]) - 1], done.stdout or done.stderr)


def main() -> int:
    flags = compiler_flags()
    (SCRATCH / "tests").mkdir(parents=True, exist_ok=True)
    shutil.copy(ROOT / "tests/.clang-tidy", SCRATCH / "tests")
    sources = sorted((Path(name).resolve() for name in sys.argv[1:]), key=lambda s: (flags[s], s))
    batches = []
    for _, group in itertools.groupby(sources, flags.get):
        alike = list(group)
        batches += [alike[first : first + BATCH] for first in range(0, len(alike), BATCH)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        findings = "".join(pool.map(lambda batch: tidy(batch, flags[batch[0]]), batches))
    print(findings, end="")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
