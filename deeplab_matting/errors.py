"""The exceptions that users are meant to see. Catching `InputError` catches them all."""


class InputError(ValueError):
    """A fault in what the user gave us. The message is one line: the cause, then the remedy."""


class NoSubjectError(InputError):
    """With no guide, nothing in the photo stands out as its subject. A prompt may find one."""


class SegmentersError(InputError):
    """The segmenters or the subject head cannot be had. It is no fault of the photo."""
