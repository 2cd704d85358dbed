"""The one rule for writing into a folder: replace only what we wrote and nobody has changed.

`Permission.check` is the rule. Its evidence is a digest of every byte that we wrote, kept in one
of two places:

- A seal, in the file's own comment. File and evidence appear in one rename, so machines share a
  folder with no state between them. If an editor keeps the comment, its digest no longer fits.
- A receipt beside the files, for results that have no comment: see result_folder.py.
"""

import dataclasses
import enum
import hashlib
import re
import zlib
from collections.abc import Collection
from pathlib import Path

from deeplab_matting.errors import InputError
from deeplab_matting.imaging.files import IMAGE_SUFFIXES, PathLike, is_read_only, real_path

_SEAL = re.compile(rb"deeplab-matting seal 1 (?:from \w+ )?([0-9a-f]{32})")  # 1 is its version
_UNSEALED_NOTE = re.compile(rb"deeplab-matting [0-9a-f]{32}")


class Origin(enum.Enum):
    """What we can tell about a file that is in the way."""

    OURS = "is as we wrote it"
    CHANGED = "has been changed since we wrote it"
    UNSEALED = "is from version 0.1, which did not record enough to tell whether it was retouched"
    UNKNOWN = "is not a file that we can tell we wrote"


@dataclasses.dataclass(frozen=True)
class Permission:
    """What one command may replace."""

    overwrite: bool = False
    inputs: Collection[PathLike] = ()  # the files and folders that it reads

    def check(self, path: PathLike, origin: Origin) -> None:
        """Refuse unless the existing file at `path` may be replaced."""
        real, inputs = real_path(path), set(map(real_path, self.inputs))
        is_stranger = origin is Origin.UNKNOWN and real.suffix.lower() in IMAGE_SUFFIXES
        if real in inputs or (is_stranger and inputs.intersection(real.parents)):
            raise InputError(f"{path} is among the inputs, so it was kept; write elsewhere.")
        if is_read_only(path):
            raise InputError(f"{path} is read-only, so it was kept; make it writable, or move it.")
        if origin is not Origin.OURS and not self.overwrite:
            raise InputError(
                f"{path} {origin.value}, so it was kept; move it, or add --overwrite to replace it."
            )


def blank_seal(recipe: str = "") -> str:
    """A comment for `sealed` to fill in. `recipe` is a digest of what the file is made from."""
    return _seal_prefix(recipe) + "0" * 32


def sealed(content: bytes) -> bytes:
    """`content`, with the digest of all its other bytes in its seal."""
    seal = _SEAL.search(content)
    assert seal, "the content must hold a blank_seal"
    start, end = seal.span(1)
    is_png = content.startswith(b"\x89PNG")
    view = memoryview(content)
    before, after = view[:start], view[end + 4 * is_png :]  # a PNG's comment ends in a checksum
    total = hashlib.sha256(before)
    total.update(after)
    filling = total.hexdigest()[:32].encode()
    if is_png:
        chunk = content[content.rfind(b"tEXt", 0, start) : start] + filling
        filling += zlib.crc32(chunk).to_bytes(4, "big")
    return b"".join([before, filling, after])


def origin_by_seal(content: bytes) -> Origin:
    """What the bytes of a file tell about who wrote it last."""
    if _SEAL.search(content):
        return Origin.OURS if sealed(content) == content else Origin.CHANGED
    return Origin.UNSEALED if _UNSEALED_NOTE.search(content) else Origin.UNKNOWN


def is_made_from(content: bytes, recipe: str) -> bool:
    """Whether `content` is unchanged since we wrote it from `recipe`."""
    return _seal_prefix(recipe).encode() in content and origin_by_seal(content) is Origin.OURS


def file_digest(path: Path) -> str:
    """SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _seal_prefix(recipe: str) -> str:
    return "deeplab-matting seal 1 " + (f"from {recipe} " if recipe else "")
