"""Asks the program for what it can do already, so that each of its rules exists once.

app/commands/python_requests.hpp has the verbs. The program that started this Python answers, or
else one that is started for the purpose.
"""

import os
import socket
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from subprocess import DEVNULL

from netweave import program
from netweave.errors import InputError, NetweaveError
from netweave.program import StrPath


class Connection:
    def __init__(self, end: socket.socket) -> None:
        self.socket = end
        self._received = b""

    def _field(self) -> str:
        blocks = [self._received]
        while b"\0" not in blocks[-1]:
            blocks.append(self.socket.recv(1 << 16))
            if not blocks[-1]:
                raise ConnectionResetError
        field, _, self._received = b"".join(blocks).partition(b"\0")
        return os.fsdecode(field)

    def ask(self, verb: str, *given: StrPath) -> list[str]:
        fields = [os.fsencode(each) for each in (str(len(given) + 1), verb, *given)]
        if any(b"\0" in field for field in fields):
            raise InputError(f"{given[0]!r}: holds a null character")
        try:
            self.socket.sendall(b"\0".join(fields) + b"\0")
            status, *values = [self._field() for _ in range(int(self._field()))]
        except BaseException as error:
            # An answer that is half read would be taken for the next one.
            self.socket.close()
            if isinstance(error, OSError):
                raise NetweaveError("the program netweave no longer answers") from error
            raise
        if status == "refused":
            raise InputError(values[0])
        return values


_current: ContextVar[Connection | None] = ContextVar("connection", default=None)


def connect_to_command(descriptor: int) -> None:
    """From here on, the program that started this Python answers."""
    os.set_inheritable(descriptor, False)
    _current.set(Connection(socket.socket(fileno=descriptor)))


@contextmanager
def connection() -> Iterator[Connection]:
    """For requests that belong together, such as those about one staged file."""
    if current := _current.get():
        yield current
        return
    ours, theirs = socket.socketpair()
    with theirs:
        number = theirs.fileno()
        child = program.start(["internal", "answer", str(number)], [number], stdin=DEVNULL)
    with child, ours:
        yield Connection(ours)


def ask(verb: str, *given: StrPath) -> list[str]:
    """Raises an InputError where the program refuses."""
    with connection() as to_program:
        return to_program.ask(verb, *given)


def note_inputs(paths: Iterable[StrPath]) -> None:
    """No command replaces a file that it has read. Outside a command this needs no program."""
    if current := _current.get():
        current.ask("read", *paths)


def suggest(word: str, known: Sequence[str]) -> str:
    """The end of a message about a word that is not known."""
    return ask("suggest", word, *known)[0]
