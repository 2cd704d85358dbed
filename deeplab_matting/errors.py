"""The one exception that users are meant to see."""


class InputError(ValueError):
    """A fault in what the user gave us. The message is one line: the cause, then the remedy."""
