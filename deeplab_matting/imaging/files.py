"""Finding image files, and writing a file all at once or not at all."""

import contextlib
import logging
import os
import platform
import re
import shutil
import time
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from deeplab_matting.errors import InputError
from deeplab_matting.versioned import versioned_json

PathLike = str | os.PathLike[str]

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp", ".bmp", ".gif"}
    | {".heic", ".heif", ".hif", ".avif", ".ppm", ".pgm", ".pbm", ".pnm"}
)

_MACHINE = f"{zlib.crc32(os.fsencode(platform.node())):08x}"
_DRAFT = re.compile(r"\.deeplab-matting-(?P<machine>\w{8})-(?P<process>\d+)-\w{12}\.partial")
_ABANDONED_AFTER = 7 * 24 * 3600  # seconds; we cannot ask another machine whether it still runs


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


@contextlib.contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """A hidden path in `folder` that no other writer has. Whatever is left there is removed."""
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f".deeplab-matting-{_MACHINE}-{os.getpid()}-{os.urandom(6).hex()}.partial"
    try:
        yield draft
    finally:
        _remove(draft)


def clear_abandoned_drafts(folder: Path) -> None:
    """Remove what killed runs left in `folder`, and nothing that a running one is writing."""
    for draft in folder.glob(".deeplab-matting-*.partial"):
        if owner := _DRAFT.fullmatch(draft.name):
            import psutil  # seldom needed

            with contextlib.suppress(OSError):  # it has just been renamed, or is another user's
                died = owner["machine"] == _MACHINE and not psutil.pid_exists(int(owner["process"]))
                if died or time.time() - draft.stat().st_mtime > _ABANDONED_AFTER:
                    _remove(draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def move_into_place(draft: Path, path: Path) -> None:
    """Rename `draft` to `path`, which keeps its permissions: a private file stays private."""
    with contextlib.suppress(OSError):  # it is new, or its file system has no modes
        shutil.copymode(path, draft)
    draft.replace(path)


def write_atomically(path: PathLike, content: bytes) -> None:
    target = real_path(path)
    with draft_in(target.parent) as draft:
        draft.write_bytes(content)
        move_into_place(draft, target)


def write_json(path: PathLike, fields: dict[str, Any], version: int) -> None:
    write_atomically(path, versioned_json(fields, version).encode())
