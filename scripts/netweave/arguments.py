"""The options that the commands which wrap `netweave sweep` pass on to it."""

import argparse
import sys
from collections.abc import Sequence

_PASSED = {
    "seed": ("N", "use this seed in place of the scenario's"),
    "threads": ("N", "threads of each run; 1 by default"),
    "timeout": ("TIME", "end a run after this much wall time, as 600s"),
    "memory-limit": ("SIZE", "end a run that holds more memory, as 4GiB"),
}


def sweep_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, allow_abbrev=False)
    parser.add_argument("scenario", metavar="SCENARIO")
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="the sweep's folder")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change a key"
    )
    for name, (value, meaning) in _PASSED.items():
        parser.add_argument(f"--{name}", dest=name, metavar=value, help=meaning)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--log-level", choices=["debug", "info", "warning", "error"], default="info"
    )
    return parser


def piped_scenario(arguments: argparse.Namespace) -> str:
    """The standard input if it holds the scenario, with any bytes that are not UTF-8 kept."""
    if arguments.scenario != "-":
        return ""
    return sys.stdin.buffer.read().decode("utf-8", "surrogateescape")


def sweep_words(arguments: argparse.Namespace, more: Sequence[str]) -> list[str]:
    given = {name: getattr(arguments, name) for name in ("output", *_PASSED)}
    return [
        "sweep",
        *(f"--set={change}" for change in arguments.set),
        *(f"--{name}={value}" for name, value in given.items() if value is not None),
        *more,
        "--",
        arguments.scenario,
    ]
