"""Ends a command on a signal by unwinding, which removes its files and stops its workers.

Python drops an exception that a handler raises inside a finaliser, and h5py runs many of those.
So the exit is raised again and again, until it is on its way up the stack.
The process then ends by that signal, which the program that started it reports.
"""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
RETRY_SECONDS = 0.005
_caught: list[int] = []


def exit_if_interrupted() -> None:
    if _caught:
        sys.exit()


def _is_exiting() -> bool:
    error = sys.exc_info()[1]
    while error and not isinstance(error, SystemExit):
        error = error.__context__
    return error is not None


def _retry(*_: object) -> None:
    if not _is_exiting():
        exit_if_interrupted()


def _report_all_but_exits(dropped: "sys.UnraisableHookArgs") -> None:
    if dropped.exc_type is not SystemExit:
        sys.__unraisablehook__(dropped)


def _interrupt(number: int, _: object) -> None:
    # A second signal changes nothing, since timeout(1) and batch systems send theirs twice.
    if _caught:
        return
    _caught.append(number)
    sys.unraisablehook = _report_all_but_exits
    signal.signal(signal.SIGALRM, _retry)
    signal.setitimer(signal.ITIMER_REAL, RETRY_SECONDS, RETRY_SECONDS)
    exit_if_interrupted()


@contextmanager
def exit_on_signals() -> Iterator[None]:
    # Under nohup, a closed terminal must not end the command.
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    handled = [number for number in SIGNALS if number != signal.SIGHUP or not under_nohup]
    for number in handled:
        signal.signal(number, _interrupt)
    try:
        yield
    finally:
        # Nothing is left to unwind, and nothing would stop a timer that began after this.
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, 0)
        if _caught:
            with suppress(OSError):  # the reader of a pipe may have ended on the same signal
                sys.stdout.flush()
            signal.raise_signal(_caught[0])
