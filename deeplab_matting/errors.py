"""The one exception that users are meant to see."""


class InputError(ValueError):
    """A fault in what the user gave us. The message is one line: the cause, then the remedy."""


def refuse_newer(version: int, supported: int, name: object) -> None:
    """Every stored format has a version; a later one may mean something else."""
    if version > supported:
        raise InputError(f"{name} was written by a newer release; upgrade deeplab-matting.")
