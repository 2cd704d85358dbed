"""Paths: finding image files, checking where a file may go, and writing it whole."""

import logging
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from deeplab_matting.errors import InputError
from deeplab_matting.imaging.drafts import draft_in, move_into_place
from deeplab_matting.versioned import versioned_json

PathLike = str | os.PathLike[str]

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp", ".bmp", ".gif"}
    | {".heic", ".heif", ".hif", ".avif", ".ppm", ".pgm", ".pbm", ".pnm"}
)


def real_path(path: PathLike) -> Path:
    """Absolute and without links. Unlike `Path.resolve`, it survives a link to itself."""
    return Path(os.path.realpath(path))


def list_files(folder: PathLike) -> list[Path]:
    """Every file below `folder`, sorted. Hidden ones, such as macOS's `._x.jpg`, are left out.

    Links are followed, except those that lead back to a folder on the way to them.
    """
    if not os.path.isdir(folder):
        raise InputError(f"{folder} is not a folder; check the path.")

    def warn(error: OSError) -> None:
        logging.getLogger(__name__).warning("Left out %s (%s).", error.filename, error.strerror)

    found = []
    passed: dict[Path, set[Path]] = {}
    for top, subfolders, names in os.walk(folder, onerror=warn, followlinks=True):
        parent, real = Path(top), real_path(top)
        above = passed[parent] = {real, *real.parents, *passed.get(parent.parent, ())}
        subfolders[:] = [
            name
            for name in subfolders
            if not name.startswith(".") and real_path(parent / name) not in above
        ]
        found += [parent / name for name in names if not name.startswith(".")]
    return sorted(found)


def list_images(folder: PathLike, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """Those of `list_files` that have one of `suffixes`, in any letter case."""
    return [path for path in list_files(folder) if path.suffix.lower() in suffixes]


class ImageFolder:
    """A folder's images by name: the path below the folder, without its extension."""

    def __init__(self, folder: PathLike, suffixes: Collection[str] = IMAGE_SUFFIXES) -> None:
        self.folder = Path(folder)
        self.paths: dict[str, list[Path]] = defaultdict(list)
        for path in list_images(folder, suffixes):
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
        return real_path(path)
    status = path.stat()
    return status.st_dev, status.st_ino


def is_read_only(path: PathLike) -> bool:
    """By its mode too, because root may write anything, and renaming ignores the mode."""
    return os.path.exists(path) and not (os.stat(path).st_mode & 0o222 and os.access(path, os.W_OK))


def check_writable(path: Path) -> None:
    """Refuse a path where no file can be made, so that no work is done in vain."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name.")
    if is_read_only(path):
        raise InputError(f"{path} is read-only; make it writable, or write elsewhere.")
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise InputError(f"Cannot write {path}: {parent} is not a writable folder.")


def write_atomically(path: PathLike, content: bytes) -> None:
    """All of it or nothing. It makes the folders, and writes through a link."""
    target = real_path(path)
    with draft_in(target.parent) as draft:
        draft.write_bytes(content)
        move_into_place(draft, target)


def write_json(path: PathLike, fields: dict[str, Any], version: int) -> None:
    """Atomically, with `version` as its `format_version`."""
    write_atomically(path, versioned_json(fields, version).encode())
