"""The JSON lines that `netweave --messages FD` writes: warnings, errors, progress and its end."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from netweave.errors import InputError, NetweaveError

# A run that stalls or misses an expectation is a result, and not an error.
RESULTS = ("success", "work_left", "expectation_missed")


@dataclass(frozen=True)
class Message:
    type: str  # debug, info, warning, error, progress or end
    text: str = ""
    fraction: float = 0  # of progress
    kind: str = ""  # of the end, and so of the errors before it

    @classmethod
    def parse(cls, line: bytes) -> "Message":
        fields = json.loads(line)
        return cls(**{name: fields[name] for name in cls.__annotations__ if name in fields})


def failure(messages: Sequence[Message], code: int, stderr: bytes | None) -> NetweaveError | None:
    """What a call that gave these has to raise, if anything."""
    kind = messages[-1].kind if messages else ""
    if kind in RESULTS:
        return None
    text = "\n".join(each.text for each in messages if each.type == "error")
    if not kind:
        # The program crashed or could not be loaded, so what the system said is passed on whole.
        text = (stderr or b"").decode(errors="replace").strip()
    if kind not in ("bad_input", "internal_error"):
        text = f"netweave ended with code {code}" + f": {text}" * bool(text)
    return InputError(text) if kind == "bad_input" else NetweaveError(text)
