"""The translation units of the preset `lint`, as cmake/UnityBuild.cmake joins them."""

import json
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build-lint"
CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Unit:
    path: Path
    flags: list[str]
    # Each source file, by the line of the unit that comes just before its first.
    sources: dict[int, Path]

    def place(self, line: int) -> str:
        """The source file and line that a line of the unit came from."""
        start = max(start for start in self.sources if start <= line)
        return f"{self.sources[start]}:{line - start}"


def _read(path: Path, command: str) -> Unit:
    sources = {
        number: Path(found[1])
        for number, line in enumerate(path.read_text().split("\n"), 1)
        if (found := re.fullmatch(r'#line 1 "(.*)"', line))
    }
    return Unit(path, shlex.split(command.split(" -o ")[0])[1:], sources or {0: path})


def units() -> list[Unit]:
    """Every unit, brought up to date. The largest come first, so that the cores end together."""
    subprocess.run(["cmake", "--preset", "lint"], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in entries}
    # The build directory may be named through a link.
    is_made = {path: path.resolve().is_relative_to(BUILD) for path in commands}
    joined = [path for path in commands if is_made[path] and "units" in path.parts]
    # Ninja itself would build the whole library before it joined the tests.
    joins = subprocess.check_output(["ninja", "-t", "commands", "-s", *joined], cwd=BUILD)
    for path in joined:
        path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["sh", "-e"], input=joins, check=True)
    paths = joined + [path for path in commands if not is_made[path]]
    paths.sort(key=lambda path: -path.stat().st_size)
    return [_read(path, commands[path]) for path in paths]
