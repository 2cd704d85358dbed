"""Where an image file's bytes come from: a path, memory or an open file."""

import contextlib
import dataclasses
import io
import os
from collections.abc import Iterator
from typing import IO

from deeplab_matting.errors import InputError
from deeplab_matting.imaging.files import PathLike


@dataclasses.dataclass(frozen=True)
class NamedFile:
    """A file's content, and what messages call it. The name is never opened as a path."""

    content: bytes | IO[bytes] = dataclasses.field(repr=False)
    name: str


FileLike = PathLike | bytes | bytearray | memoryview | IO[bytes] | NamedFile


def is_file_like(source: object) -> bool:
    """Whether it is a `FileLike`, to be decoded, as opposed to pixels."""
    kinds = str | os.PathLike | bytes | bytearray | memoryview | NamedFile
    return isinstance(source, kinds) or hasattr(source, "read")


def name_of(source: object, role: str) -> str:
    """What messages call `source`: its path or its name, on one line, or else its `role`."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    if not (name and isinstance(name, str | os.PathLike)):
        return f"The {role}"
    return "".join("?" if letter < " " else letter for letter in os.fspath(name))


@contextlib.contextmanager
def opened(source: FileLike, name: str) -> Iterator[IO[bytes]]:
    """The whole file, seekable. A caller's own file is left open, and nothing is written."""
    content = source.content if isinstance(source, NamedFile) else source
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file, opened(file, name) as seekable:
            yield seekable
    elif isinstance(content, bytes | bytearray | memoryview):
        yield io.BytesIO(content)
    elif isinstance(content, io.TextIOBase | str | os.PathLike):
        raise InputError(f'{name} is text; give bytes, or open the file with "rb".')
    elif hasattr(content, "seekable") and content.seekable():
        content.seek(0)
        yield content
    else:
        yield io.BytesIO(content.read())
