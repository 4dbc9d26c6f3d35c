"""Finds the compiled program, and calls it."""

import errno
import json
import os
import re
import shutil
import signal
import sys
import threading
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from subprocess import PIPE, CompletedProcess, Popen
from typing import Any

from netweave.errors import (
    EXIT_BAD_INPUT,
    EXIT_EXPECTATION_MISSED,
    EXIT_WORK_LEFT,
    InputError,
    NetweaveError,
)

StrPath = str | os.PathLike[str]
PACKAGE = Path(__file__).resolve().parent
_children: set[Popen[str]] = set()
_stopping = threading.Event()
# The statuses of runs that ended as their scenario meant them to.
SOUND = ("complete", "time_limit")


def path() -> Path:
    """The program that NETWEAVE names, a wheel's own, a checkout's, or the one on the PATH."""
    if named := os.environ.get("NETWEAVE"):
        return Path(named).absolute()
    for own in (PACKAGE / "bin/netweave", PACKAGE.parent.parent / "build/netweave"):
        if own.is_file():
            return own
    if found := shutil.which("netweave"):
        return Path(found)
    raise NetweaveError("there is no program 'netweave'; build it, or set NETWEAVE to its path")


def environment() -> dict[str, str]:
    """For the program, so that what it hands to Python comes back to this interpreter."""
    return {"NETWEAVE_PYTHON": sys.executable, **os.environ}


def to_yaml(value: object) -> str:
    """One line, which may hold paths and NumPy's numbers and arrays."""

    def plain(other: Any) -> object:
        if isinstance(other, Mapping):
            return dict(other)
        if isinstance(other, range):
            return list(other)
        return other.tolist() if hasattr(other, "tolist") else os.fspath(other)

    return json.dumps(value, default=plain, ensure_ascii=False)


def set_options(changes: Mapping[str, object]) -> list[str]:
    return [f"--set={key}={to_yaml(value)}" for key, value in changes.items()]


def stop_all() -> None:
    """Interrupts the calls that are under way, and any that worker threads still make."""
    _stopping.set()
    for child in list(_children):
        child.terminate()


def _run(line: Sequence[StrPath], stdin: str, **options: Any) -> CompletedProcess[str]:
    try:
        child = Popen(line, stdin=PIPE, **options)
    except OSError as error:
        hint = "; put long lists in a file" if error.errno == errno.E2BIG else ""
        raise InputError(f"{line[0]} cannot be started: {error.strerror}{hint}") from error
    with child:
        _children.add(child)
        if _stopping.is_set() and threading.current_thread() is not threading.main_thread():
            child.terminate()
        try:
            output, messages = child.communicate(stdin)
        except BaseException:
            # A command that is told to stop removes its temporary files, and is waited for.
            child.send_signal(signal.SIGTERM if _stopping.is_set() else signal.SIGKILL)
            raise
        finally:
            _children.discard(child)
    return CompletedProcess(line, child.returncode, output, messages)


def call(
    words: Sequence[StrPath],
    stdin: str = "",
    *,
    progress: bool = False,
    relay: bool = False,
    warn_at: int | None = None,
    cwd: StrPath | None = None,
) -> str:
    """The standard output. A run that stalls or misses an expectation is a result, not an error.

    With `progress` the program's messages go to our standard error, and not into the exception.
    With `relay` they go there afterwards, where there is no exception.
    With `warn_at` its warnings become Python's, at that `stacklevel` as the caller counts it.
    """
    done = _run(
        [path(), *words],
        stdin,
        cwd=cwd,
        stdout=PIPE,
        stderr=None if progress else PIPE,
        encoding="utf-8",
        errors="surrogateescape",
        env=environment(),
    )
    if done.returncode in (0, EXIT_WORK_LEFT, EXIT_EXPECTATION_MISSED):
        if relay:
            sys.stderr.write(done.stderr)
        if warn_at is not None:
            # A message may go on over several lines.
            parts = re.split(r"^(debug|info|warning|error): ", done.stderr or "", flags=re.M)
            for level, text in zip(parts[1::2], parts[2::2], strict=True):
                if level == "warning":
                    warnings.warn(text.strip(), stacklevel=warn_at + 1)
        return done.stdout
    message = (done.stderr or "").strip().removeprefix("error: ")
    failure = InputError if done.returncode == EXIT_BAD_INPUT else NetweaveError
    raise failure(message or f"netweave {words[0]} ended with code {done.returncode}")
