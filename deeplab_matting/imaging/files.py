"""Finding image files, and writing files and folders all at once or not at all."""

import contextlib
import os
import shutil
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from deeplab_matting.errors import InputError
from deeplab_matting.versioned import versioned_json

PathLike = str | os.PathLike[str]

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".heic", ".heif", ".avif"}
)


def list_images(folder: PathLike) -> list[Path]:
    """Every image below `folder`, sorted. Hidden ones, such as macOS's `._x.jpg`, are left out."""
    if not os.path.isdir(folder):
        raise InputError(f"{folder} is not a folder; check the path.")
    found = []
    for parent, subfolders, names in os.walk(folder, followlinks=True):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in IMAGE_SUFFIXES)


class ImageFolder:
    """A folder's images by name: the path below the folder, without its extension."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        self.paths: dict[str, list[Path]] = defaultdict(list)
        for path in list_images(folder):
            self.paths[path.relative_to(folder).with_suffix("").as_posix()].append(path)

    def __iter__(self) -> Iterator[str]:
        return iter(self.paths)

    def __contains__(self, name: str) -> bool:
        return name in self.paths

    def __getitem__(self, name: str) -> Path:
        matches = self.paths.get(name, [])
        if not matches:
            raise InputError(f"{self.folder} has no image named {name}; add one.")
        if len(matches) > 1:
            raise InputError(f"{' and '.join(map(str, matches))} share a name; rename one.")
        return matches[0]


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse outputs that would replace an input or each other, through links too."""
    taken = {_identity(path): "an input" for path in inputs}
    for path in outputs:
        identity = _identity(path)
        if identity in taken:
            raise InputError(f"{path} is also {taken[identity]}; choose another output path.")
        taken[identity] = "another output"


def _identity(path: Path) -> object:
    if not path.exists():
        return path.resolve()
    status = path.stat()
    return status.st_dev, status.st_ino


def check_writable(path: Path) -> None:
    """Refuse a path where no file can be made, so that no work is done in vain."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name.")
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise InputError(f"Cannot write {path}: {parent} is not a writable folder.")


@contextlib.contextmanager
def staged(path: PathLike) -> Iterator[Path]:
    """Yield a hidden sibling of `path` to fill, as a file or a folder; rename it on success."""
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    # The name is fixed, so a rerun clears what a killed run left.
    draft = target.with_name(f".{zlib.crc32(os.fsencode(target.name)):08x}.partial")
    replaced = draft.with_suffix(".replaced")
    _remove(draft)
    try:
        yield draft
        if draft.is_dir() and target.is_dir():
            _remove(replaced)
            target.rename(replaced)
        draft.replace(target)
        _remove(replaced)
    finally:
        _remove(draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def write_atomically(path: PathLike, content: bytes) -> None:
    with staged(path) as draft:
        draft.write_bytes(content)


def write_json(path: PathLike, fields: dict[str, Any], version: int) -> None:
    write_atomically(path, versioned_json(fields, version).encode())
