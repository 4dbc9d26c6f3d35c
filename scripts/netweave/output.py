"""Output files that appear whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from netweave import requests
from netweave.errors import InputError, NetweaveError
from netweave.interruption import exit_if_interrupted
from netweave.program import StrPath

PAPER_FORMATS = (".pdf", ".svg")


def paper_format(path: StrPath) -> str:
    if (suffix := Path(path).suffix.lower()) not in PAPER_FORMATS:
        raise InputError(f"{path}: must end in {' or '.join(PAPER_FORMATS)}")
    return suffix[1:]


@contextmanager
def staged(destination: StrPath) -> Iterator[Path]:
    """A temporary file to write, which becomes `destination` if the block raises nothing."""
    with requests.connection() as program:
        (temporary,) = program.ask("stage", destination)
        try:
            yield Path(temporary)
            exit_if_interrupted()
            program.ask("commit", temporary)
        except OSError as error:
            cause = error.strerror or error
            raise InputError(f"{destination}: cannot be written: {cause}") from error
        finally:
            with suppress(NetweaveError):  # a closed connection has removed the file already
                program.ask("discard", temporary)
