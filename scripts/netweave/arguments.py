"""What the program hands to a module's `main`, once it has read the command line."""

from collections.abc import Sequence


class Arguments:
    """Values by the option's long name. Operands go by the name `operand`."""

    def __init__(self, names_and_values: Sequence[str]) -> None:
        self._pairs = list(zip(names_and_values[::2], names_and_values[1::2], strict=True))

    def values(self, name: str) -> list[str]:
        return [value for key, value in self._pairs if key == name]

    def get(self, name: str, default: str = "") -> str:
        return next(iter(self.values(name)), default)

    def __contains__(self, name: str) -> bool:
        return bool(self.values(name))
