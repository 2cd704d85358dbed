"""Which guides and options go together. It imports nothing heavy, so flags are checked at once."""

from collections.abc import Collection

from deeplab_matting.errors import InputError

_PROMPTS = {"box", "keep", "drop", "automatic"}
_EXCLUSIVE = [
    *(("trimap", other) for other in ("mask", "scribbles", "band", *sorted(_PROMPTS))),
    ("mask", "box"),
    ("mask", "automatic"),
    ("box", "automatic"),
]


def check_combination(given: Collection[str]) -> None:
    """`given` names the keywords of `Matter.__call__`, or the flags, that have a value."""
    for first, second in _EXCLUSIVE:
        if first in given and second in given:
            raise InputError(f"--{first} and --{second} do not go together; leave one out.")
    if "labels" in given and "trimap" not in given and "mask" not in given:
        raise InputError("--labels applies to --trimap and --mask only; leave it out.")


def needs_segmenters(given: Collection[str]) -> bool:
    """Whether these are sure to need the download: a prompt, or no guide at all."""
    return not _PROMPTS.isdisjoint(given) or {"trimap", "mask", "scribbles"}.isdisjoint(given)
