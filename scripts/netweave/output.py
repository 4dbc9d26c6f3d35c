"""Output files that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from netweave.errors import InputError
from netweave.interruption import exit_if_interrupted
from netweave.program import StrPath


@contextmanager
def staged(destination: StrPath, inputs: Sequence[StrPath] = ()) -> Iterator[Path]:
    """A temporary file to write, which becomes `destination` if the block raises nothing."""
    path = Path(destination).resolve()
    temporary = Path(f"{path}.{secrets.token_hex(4)}.tmp")
    try:
        if path.exists():
            if any(Path(each).exists() and path.samefile(each) for each in inputs):
                raise InputError(f"{destination}: is an input; give the output another name")
            # Renaming would replace a device, or a file that its owner has protected.
            if not path.is_file() or not os.access(path, os.W_OK):
                raise InputError(f"{destination}: is not an ordinary file that can be written")
        try:
            temporary.touch(exist_ok=False)
            yield temporary
            exit_if_interrupted()
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{destination}: cannot be written: {error.strerror or error}") from error
