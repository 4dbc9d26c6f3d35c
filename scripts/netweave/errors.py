"""What goes wrong."""


class NetweaveError(Exception):
    """The program could not do what it was asked."""


class InputError(NetweaveError):
    """A fault in what the user gave. The message names the place and the cause."""
